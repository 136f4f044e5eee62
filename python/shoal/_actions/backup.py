"""Copying a node's indices to a new data folder while writes go on."""

from __future__ import annotations

import shutil
from pathlib import Path

from msgspec.structs import replace

from shoal._actions.coordinator import Coordinator
from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._errors import BadRequest, IndexNotFound
from shoal._node.files import reporting
from shoal._node.folder import DataFolder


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
    return replace(state, indices=kept)


def _copy(c: Coordinator, index: IndexMetadata, folder: DataFolder) -> bool:
    try:
        for number in range(len(index.shards)):
            with c.node.index(index.uuid).borrowed(number) as shard:
                shard.backup(str(folder.shard(index.uuid, number)))
    except IndexNotFound:
        return False
    return True
