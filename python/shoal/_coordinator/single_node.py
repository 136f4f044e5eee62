"""The coordinator of a cluster of one, as in `shoal.open` and a plain `shoal serve`."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

from msgspec.structs import replace

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.primaries import LocalPrimaries
from shoal._coordinator.transport import DirectTransport, outcome
from shoal._errors import BadRequest, Error
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, IndexMetadata
from shoal._state.local_store import LocalStateStore
from shoal._state.specs import apply_state

Answer = TypeVar("Answer")


class SingleNodeCoordinator(Coordinator):
    holds_every_shard = True

    def __init__(self, node: Node, store: LocalStateStore) -> None:
        super().__init__(node, store, DirectTransport(self), LocalPrimaries(node))

    @classmethod
    def open(cls, path: Path) -> Self:
        """Raises `FolderLocked` if another handle owns the folder."""
        folder = DataFolder(path, read_only=DataFolder.is_read_only(path))
        try:
            node_id = folder.identify(lambda file: LocalStateStore.create(file, random_id()))
            store = LocalStateStore(
                folder.state_file, folder.check_writable, read_only=folder.read_only
            )
            if store.state.eras:
                raise BadRequest(
                    f"{path} belongs to a cluster: start it with shoal serve --etcd, "
                    "and use the cluster through shoal.connect"
                )
            return cls(Node(folder, node_id), store)
        except BaseException:
            folder.lock.release()
            raise

    def readers(
        self, index: IndexMetadata, number: int, preference: str | None, rotation: int | None = None
    ) -> list[str]:
        if preference is None:
            return [self.node.id]
        return super().readers(index, number, preference, rotation)

    @property
    def new_primary(self) -> str:
        return self.node.id

    def start_copies(self, index: IndexMetadata, timeout: float | None = None) -> bool:
        """Makes the primaries, then records that they exist. No write may come before that record:
        after it, a missing folder is damage and not an empty shard."""
        for number in range(len(index.shards)):
            self.node.shard(index.uuid, number)

        def change(state: ClusterState) -> ClusterState:
            latest = state.indices.get(index.name)
            if not latest or latest.uuid != index.uuid or latest.started:
                return state
            shards = tuple(replace(shard, in_sync=(shard.primary,)) for shard in latest.shards)
            return state.with_indices(replace(latest, shards=shards))

        self.update(change)
        return True

    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        return [outcome(call) for call in calls]

    def await_state(self, condition: Callable[[ClusterState], bool], timeout: float) -> bool:
        return condition(self.state)

    def failover_seconds(self, timeout: float) -> float:
        return 0

    def refresh_failed(self, error: Error) -> None:
        raise error

    def monotonic(self) -> float:
        return time.monotonic()

    def _apply(self, state: ClusterState) -> None:
        def publish() -> None:
            self._state = state

        apply_state(self.node, self._state, state, publish=publish)
        publish()
