"""Copying all indices, while writes go on, to a new data folder or to an archive of one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._core.shard import Shard
from shoal._errors import BadRequest, Error, IndexNotFound, NotFound, Unavailable
from shoal._node.backups import backup_folder
from shoal._node.contexts import Context
from shoal._node.files import make_folder, sync, sync_folder
from shoal._node.folder import node_file, random_id
from shoal._node.journal import Journal
from shoal._node.spool import Spool
from shoal._records.shard import SpooledFile
from shoal._state.changes import snapshot
from shoal._state.cluster_state import ClusterState, IndexMetadata, ShardRouting
from shoal._state.local_store import LocalStateStore

# A node drops a staged copy that nobody reads for this long, since its reader may have died.
_STAGED_SECONDS = 120.0
_MOST_CONTEXTS = 100_000

_TakeShard = Callable[[Path, Shard], object]
_TakeFile = Callable[[Path, Iterator[bytes]], object]


class _Staged(Context):
    spool: Spool
    files: dict[str, SpooledFile]


def backup(c: Coordinator, destination: Path) -> None:
    if destination.resolve().is_relative_to(c.node.folder.indices.resolve()):
        raise BadRequest(f"{destination} is among the files to back up; choose another folder")
    with backup_folder(destination) as folder:
        state = _copy_indices(
            c,
            lambda path, shard: shard.backup(str(folder.path / path)),
            lambda path, parts: _write_durably(folder.path / path, parts),
        )
        LocalStateStore.restore(folder.state_file, state)
        folder.write_identity(c.node.id)


def archive(c: Coordinator) -> Iterator[bytes]:
    """Makes the copy at once, and returns the parts of a tar file of it. The node file comes last,
    so that an archive cut short is not taken for a data folder."""
    spool = Spool()
    files: list[SpooledFile] = []

    def take_shard(path: Path, shard: Shard) -> None:
        files.extend(replace(file, name=str(path / file.name)) for file in spool.add_shard(shard))

    state = _copy_indices(
        c, take_shard, lambda path, parts: files.append(spool.add(str(path), parts))
    )
    files.append(spool.add("state", [Journal.encode(snapshot(state))]))
    files.append(spool.add("node", [node_file(c.node.id)]))
    return _tar(spool, files)


def _tar(spool: Spool, files: list[SpooledFile]) -> Iterator[bytes]:
    import tarfile

    with closing(spool):
        for file in files:
            entry = tarfile.TarInfo(file.name)
            entry.size = file.length
            yield entry.tobuf()
            yield from _parts(partial(spool.read, file))
            yield bytes(-file.length % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)


def _copy_indices(c: Coordinator, take_shard: _TakeShard, take_file: _TakeFile) -> ClusterState:
    """Hands over each shard on this node, and each file of the others, with its path in a data
    folder. The state that it returns is read afterwards, so its mappings cover every document
    copied. That lacks the indices made or deleted meanwhile."""
    started = (index for index in c.state.indices.values() if index.started)
    copied = {index.uuid for index in started if _copy(c, index, take_shard, take_file)}
    # A change in progress has reached the shards already; this waits for it to reach the state.
    state = c.update(lambda state: state)
    kept = {name: index for name, index in state.indices.items() if index.uuid in copied}
    state = replace(state, indices=kept)
    return _as_one_node(state, c.node.id) if state.eras else state


def _as_one_node(state: ClusterState, id: str) -> ClusterState:
    """The state gets a new uuid, since the folder can found a cluster but must never rejoin this
    one."""
    indices = {
        name: replace(
            index, shards=tuple(ShardRouting(id, shard.term, (id,)) for shard in index.shards)
        )
        for name, index in state.indices.items()
    }
    return replace(state, uuid=random_id(), members={}, eras={}, indices=indices)


def _copy(
    c: Coordinator, index: IndexMetadata, take_shard: _TakeShard, take_file: _TakeFile
) -> bool:
    try:
        for number, routing in enumerate(index.shards):
            path = Path("indices", index.uuid, str(number))
            if routing.primary == c.node.id:
                with c.node.index(index.uuid).borrowed(number) as shard:
                    take_shard(path, shard)
                continue
            name, call = random_id(), partial(c.transport.call, routing.primary)
            try:
                for file in call(_stage, index.uuid, number, name):
                    read = partial(call, _read, index.uuid, name, file)
                    take_file(path / Path(file).name, _parts(read))
            finally:
                with suppress(Error):
                    call(_unstage, index.uuid, name)
    except IndexNotFound:
        return False
    return True


def _parts(read: Callable[[int], bytes]) -> Iterator[bytes]:
    offset = 0
    while part := read(offset):
        offset += len(part)
        yield part


def _write_durably(path: Path, parts: Iterator[bytes]) -> None:
    make_folder(path.parent)
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        sync(file.fileno())
    sync_folder(path.parent)


@remote
def _stage(c: Coordinator, uuid: str, number: int, name: str) -> list[str]:
    spool = Spool(c.node.folder.path)
    with c.node.index(uuid).borrowed(number) as shard:
        files = {file.name: file for file in spool.add_shard(shard)}
    staged = _Staged(frozenset(), 0, _STAGED_SECONDS, spool, files)
    c.node.contexts.add(name, staged, _MOST_CONTEXTS)
    return list(files)


@remote
def _read(c: Coordinator, uuid: str, name: str, file: str, offset: int) -> bytes:
    with suppress(NotFound):
        staged = c.node.contexts.use(name, None)
        if isinstance(staged, _Staged) and file in staged.files and offset >= 0:
            return staged.spool.read(staged.files[file], offset)
    raise Unavailable(f"this node no longer has its copy of [{file}]; make the backup again")


@remote
def _unstage(c: Coordinator, uuid: str, name: str) -> None:
    c.node.contexts.free(lambda key, held: key == name and isinstance(held, _Staged))
