"""A node: a locked data folder, and the indices that have shard copies in it."""

from __future__ import annotations

from shoal._node.folder import DataFolder


class Node:
    def __init__(self, folder: DataFolder, node_id: str) -> None:
        self.folder = folder
        self.id = node_id

    def close(self) -> None:
        self.folder.lock.release()
