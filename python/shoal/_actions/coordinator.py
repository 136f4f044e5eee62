"""What every action takes first: this node's view of the cluster, and the two seams."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.state import ClusterState
from shoal._cluster.store import Change, StateStore
from shoal._cluster.transport import DirectTransport, Transport
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node


class Coordinator:
    """Safe across threads. An action reads `state` once, and works from that value."""

    state: ClusterState

    def __init__(self, node: Node, store: StateStore, transport: Transport) -> None:
        self.node = node
        self.transport = transport
        self._store = store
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

    def update(self, change: Change) -> ClusterState:
        """Changes the state durably. This node has acted on the change when this returns."""
        return self._store.update(change)

    def close(self) -> None:
        """Makes every write durable and lets go of the folder."""
        self._store.close()
        self.node.close()

    def _apply(self, state: ClusterState) -> None:
        self.state = state
