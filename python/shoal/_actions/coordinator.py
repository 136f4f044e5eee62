"""What every action takes first: this node's view of the cluster, and the two seams."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from msgspec.structs import replace

from shoal._actions.tasks import Tasks
from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.specs import apply_state
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._cluster.store import Change, StateStore
from shoal._cluster.transport import DirectTransport, Transport
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node


class Coordinator:
    """Safe across threads. An action reads `state` once, and works from that value."""

    cluster_name = "shoal"
    http_address: tuple[str, int] | None = None
    """Where a server answers for this node, if one does."""

    def __init__(self, node: Node, store: StateStore, transport: Transport) -> None:
        self.node = node
        self.transport = transport
        self.tasks = Tasks(node.id)
        self.nodes = {node.id: f"node-{node.id[:7]}"}
        """The name of each node, by id."""
        self._store = store
        self._state = ClusterState("")
        store.watch(self._apply)

    @classmethod
    def open(cls, path: Path) -> Self:
        """A cluster of one in this folder. Raises `FolderLocked` if another handle owns it."""
        folder = DataFolder(path)
        try:
            node_id = folder.identify(lambda file: LocalStateStore.create(file, random_id()))
            store = LocalStateStore(folder.state_file)
            node = Node(folder, node_id)
            return cls(node, store, DirectTransport(node))
        except BaseException:
            folder.lock.release()
            raise

    @property
    def state(self) -> ClusterState:
        if self.node.closed:
            self.node.check_open()
        return self._state

    def update(self, change: Change) -> ClusterState:
        """Changes the state durably. This node has acted on the change when this returns."""
        return self._store.update(change)

    def start_copies(self, index: IndexMetadata) -> None:
        """Makes the primaries of a new index, then records that they exist. No write may come
        before that record: after it, a missing folder is damage and not an empty shard."""
        for number, shard in enumerate(index.shards):
            self.transport.call(shard.primary, _start_copy, index.uuid, number)

        def change(state: ClusterState) -> ClusterState:
            latest = state.indices.get(index.name)
            if not latest or latest.uuid != index.uuid or latest.started:
                return state
            shards = tuple(replace(shard, in_sync=(shard.primary,)) for shard in latest.shards)
            return state.with_indices(replace(latest, shards=shards))

        self.update(change)

    def close(self) -> None:
        """Makes every write durable and lets go of the folder. In a forked child, which does not
        own the folder, it does nothing."""
        if self.node.folder.lock.held:
            self.tasks.close()
            self._store.close()
            self.node.close()

    def _apply(self, state: ClusterState) -> None:
        apply_state(self.node, self._state, state)
        self._state = state


def _start_copy(node: Node, uuid: str, number: int) -> None:
    node.shard(uuid, number)
