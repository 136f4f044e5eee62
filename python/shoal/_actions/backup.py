"""Copying all indices to a new data folder while writes go on."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from shoal._actions.coordinator import Coordinator
from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.state import ClusterState, IndexMetadata, ShardRouting
from shoal._cluster.wire import remote
from shoal._errors import BadRequest, Error, IndexNotFound
from shoal._node.files import make_folder, reporting, sync, sync_folder
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node

_CHUNK_BYTES = 4 << 20


def backup(c: Coordinator, destination: Path) -> None:
    """Shards first, then the state, whose mappings therefore cover every document copied. The
    node file comes last, so a backup that was cut short is never taken for a whole one."""
    with reporting("read", destination):
        if destination.exists() and any(destination.iterdir()):
            raise BadRequest(f"{destination} is not empty; back up to a new folder")
    if destination.resolve().is_relative_to(c.node.folder.indices.resolve()):
        raise BadRequest(f"{destination} is among the files to back up; choose another folder")
    folder = DataFolder(destination)
    try:
        LocalStateStore.restore(folder.state_file, _copy_indices(c, folder))
        folder.write_identity(c.node.id)
    except BaseException:
        shutil.rmtree(folder.indices, ignore_errors=True)
        folder.state_file.unlink(missing_ok=True)
        raise
    finally:
        folder.lock.release()


def _copy_indices(c: Coordinator, folder: DataFolder) -> ClusterState:
    """The state that describes the copy. It lacks the indices made or deleted meanwhile."""
    copied = {i.uuid for i in c.state.indices.values() if i.started and _copy(c, i, folder)}
    # A change in progress has reached the shards already; this waits for it to reach the state.
    state = c.update(lambda state: state)
    kept = {name: index for name, index in state.indices.items() if index.uuid in copied}
    state = replace(state, indices=kept)
    return _as_one_node(state, c.node.id) if c.node.replicator else state


def _as_one_node(state: ClusterState, id: str) -> ClusterState:
    """With a new uuid, since the folder can found a cluster but must never rejoin this one."""
    indices = {
        name: replace(index, shards=tuple(ShardRouting(id, it.term, (id,)) for it in index.shards))
        for name, index in state.indices.items()
    }
    return replace(state, uuid=random_id(), members={}, eras={}, indices=indices)


def _copy(c: Coordinator, index: IndexMetadata, folder: DataFolder) -> bool:
    try:
        for number, routing in enumerate(index.shards):
            path = folder.shard(index.uuid, number)
            if c.node.replicator and routing.primary != c.node.id:
                _download(c, routing.primary, index.uuid, number, path)
            else:
                with c.node.index(index.uuid).borrowed(number) as shard:
                    shard.backup(str(path))
    except IndexNotFound:
        return False
    return True


def _download(c: Coordinator, node: str, uuid: str, number: int, path: Path) -> None:
    name = random_id()
    try:
        files = c.transport.call(node, _stage, uuid, number, name)
        with reporting("write", path):
            make_folder(path)
            for file in files:
                with (path / Path(file).name).open("wb") as out:
                    while chunk := c.transport.call(node, _read, uuid, name, file, out.tell()):
                        out.write(chunk)
                    out.flush()
                    sync(out.fileno())
            sync_folder(path)
    finally:
        with suppress(Error):
            c.transport.call(node, _unstage, uuid, name)


@remote
def _stage(node: Node, uuid: str, number: int, name: str) -> list[str]:
    folder = node.folder.staging(uuid, name)
    with node.index(uuid).borrowed(number) as shard:
        shard.backup(str(folder))
    return [path.name for path in folder.iterdir()]


@remote
def _read(node: Node, uuid: str, name: str, file: str, offset: int) -> bytes:
    path = node.folder.staging(uuid, name) / Path(file).name
    with reporting("read", path), path.open("rb") as source:
        source.seek(offset)
        return source.read(_CHUNK_BYTES)


@remote
def _unstage(node: Node, uuid: str, name: str) -> None:
    shutil.rmtree(node.folder.staging(uuid, name), ignore_errors=True)
