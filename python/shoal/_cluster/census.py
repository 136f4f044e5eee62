"""What allocation needs to know of all shards, kept up to date by counting only what has changed.

The master looks at the state after every change. Counting all indices each time would make the
creation of n indices cost n squared.
"""

from __future__ import annotations

from collections import Counter
from copy import copy

from shoal._state.cluster_state import (
    ClusterState,
    IndexMetadata,
    Member,
    ShardRouting,
    changed_entries,
)


class Census:
    """An immutable value. A new one is that of a state without indices."""

    def __init__(self, members: dict[str, Member] | None = None) -> None:
        self.members = members or {}
        self.indices: dict[str, IndexMetadata] = {}
        self.load: Counter[str] = Counter()
        """The copies on each node, but for those that are leaving it."""
        self.recoveries: Counter[str] = Counter()
        self.moves = 0
        self.troubled: set[str] = set()
        """The names of the indices with a shard that is not at rest."""

    def of(self, state: ClusterState) -> Census:
        earlier = self if self.members == state.members else Census(state.members)
        census = copy(earlier)
        census.indices, census.troubled = state.indices, earlier.troubled.copy()
        census.load, census.recoveries = earlier.load.copy(), earlier.recoveries.copy()
        for name, index in changed_entries(earlier.indices, state.indices).items():
            if name in earlier.indices:
                census._count(earlier.indices[name], -1)
                census.troubled.discard(name)
            if index:
                census._count(index, 1)
                if not all(census.is_at_rest(index, shard) for shard in index.shards):
                    census.troubled.add(name)
        return census

    def is_at_rest(self, index: IndexMetadata, shard: ShardRouting) -> bool:
        """Whether the shard has all the copies that it wants, or one on every node, and all are
        serving. Then only a move could change it. Most shards are, in most rounds."""
        if shard.leaving or shard.away or not shard.primary:
            return False
        for node, held in shard.copies.items():
            member = self.members.get(node)
            if held.recovering or member is None or member.session != held.session:
                return False
        return len(shard.copies) == len(shard.in_sync) == min(1 + index.replicas, len(self.members))

    def _count(self, index: IndexMetadata, sign: int) -> None:
        for shard in index.shards:
            self.moves += sign * bool(shard.leaving)
            for node, held in shard.copies.items():
                self.load[node] += sign * (node != shard.leaving)
                self.recoveries[node] += sign * held.recovering
