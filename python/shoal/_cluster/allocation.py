"""Which node holds which copy: a pure function of the state, which the master applies.

Each round takes every shard one step nearer to having a primary and its replicas on distinct
nodes, and the nodes nearer to holding equally many copies.
"""

from __future__ import annotations

from collections import Counter
from itertools import compress

from msgspec.structs import replace

from shoal._cluster.census import Census
from shoal._core.settings import parse_seconds
from shoal._state import index_settings
from shoal._state.cluster_state import (
    Absence,
    ClusterState,
    Copy,
    IndexMetadata,
    Member,
    ShardRouting,
    changed_entries,
)
from shoal._state.patterns import matches

RECOVERIES_PER_NODE = 4
MOVES_AT_ONCE = 4
HISTORY_SECONDS = 12 * 3600
"""How long the other copies keep their translog for one that is away."""

NODE_LEFT = "its node left or restarted"

_LONGEST_RETRY_SECONDS = 60
_NO_REPLICAS = ("primaries", "new_primaries", "none")
_PREFIX = "cluster.routing."


def with_members(state: ClusterState, members: dict[str, Member], now: float) -> ClusterState:
    """One round by a master that has seen no state before."""
    return Allocator().with_members(state, members, now)


class Allocator:
    """A round costs the indices that have changed since the last, and those that are troubled.
    Its outcome does not depend on the earlier rounds. Safe across threads."""

    def __init__(self) -> None:
        self._census = Census()

    def with_members(
        self, state: ClusterState, members: dict[str, Member], now: float
    ) -> ClusterState:
        """The master's change: who is in the cluster, and what follows for the shards. Returns
        `state` itself if there is nothing to do."""
        census = self._census
        if members != state.members:
            state = replace(state, members=members)
        seen = census.indices if census.members == members else {}
        expanded = [
            replace(index, settings=settings)
            for index in filter(None, changed_entries(seen, state.indices).values())
            if (settings := index_settings.with_replicas(index.settings, len(members)))
            != index.settings
        ]
        if expanded:
            state = state.with_indices(*expanded)
        census = self._census = census.of(state)
        return _allocate(state, census, now)


def _allocate(state: ClusterState, census: Census, now: float) -> ClusterState:
    plan = Allocation(state, now, census)
    indices = [state.indices[name] for name in filter(census.troubled.__contains__, state.indices)]
    shards = {index.name: list(index.shards) for index in indices}
    places = ((index, number) for index in indices for number in range(len(index.shards)))
    troubled = [(i, n) for i, n in places if not census.is_at_rest(i, i.shards[n])]
    for step in (plan.drop_lost, plan.find_primary, plan.fill, plan.trim):
        for index, number in troubled:
            shards[index.name][number] = step(index, shards[index.name][number])
    for index in state.indices.values():
        if not plan.may_move():
            break
        shards[index.name] = [plan.move(index, s) for s in shards.get(index.name, index.shards)]
    changed = [
        replace(state.indices[name], shards=tuple(routings))
        for name, routings in shards.items()
        if tuple(routings) != state.indices[name].shards
    ]
    return state.with_indices(*changed) if changed else state


class Allocation:
    """One round of allocation. Each step takes a shard's routing and gives the next."""

    def __init__(self, state: ClusterState, now: float, census: Census | None = None) -> None:
        self._members = state.members
        self._ticket = state.version + 1
        self._now = now
        self._settings = state.persistent_settings | state.transient_settings
        self._open = [node for node in sorted(state.members) if not self._is_excluded(node)]
        self._census = census = census or Census().of(state)
        self._load = census.load.copy()
        self._index_loads: dict[str, Counter[str]] = {}
        self._recoveries = census.recoveries.copy()
        self._moves = census.moves
        self._is_uneven: bool | None = None

    def is_settled(self, index: IndexMetadata, shard: ShardRouting) -> bool:
        """Whether the shard is at rest with all its replicas."""
        return len(shard.copies) == 1 + index.replicas and self._census.is_at_rest(index, shard)

    def may_move(self) -> bool:
        """Whether any move could be called for, and could start."""
        if self._is_uneven is None:
            loads = [self._load[node] for node in self._open] or [0]
            self._is_uneven = max(loads) - min(loads) > 1 or sum(loads) < self._load.total()
        return self._is_uneven and self._moves < MOVES_AT_ONCE

    def drop_lost(self, index: IndexMetadata, shard: ShardRouting) -> ShardRouting:
        for node, copy in shard.copies.items():
            if node not in self._members or self._members[node].session != copy.session:
                self._count(index, node, -(node != shard.leaving))
                away = shard.away | {node: Absence(self._now, NODE_LEFT)}
                shard = replace(shard.without(node), away=away)
        for node, absence in shard.away.items():
            # The primary noticed first, and took the node's death for a failure of the copy.
            if absence.failures and node not in self._members:
                shard = replace(shard, away=shard.away | {node: Absence(self._now, NODE_LEFT)})
        if shard.primary and shard.primary not in shard.copies:
            # The copy comes from a cluster of one.
            shard = replace(shard, primary="")
        return shard

    def find_primary(self, index: IndexMetadata, shard: ShardRouting) -> ShardRouting:
        """Only a copy that is in sync will do. A copy that has kept running comes first, because
        one that has restarted may have lost writes that were asynchronous."""
        if shard.primary:
            return shard
        if running := [node for node in shard.started if node in shard.in_sync]:
            return replace(shard, primary=running[0], term=shard.term + 1)
        for stranded in [node for node in shard.copies if node not in shard.in_sync]:
            self._count(index, stranded, -1)
            shard = shard.without(stranded)
        if shard.in_sync:
            nodes = [n for n in shard.in_sync if n in self._members and self._may_retry(shard, n)]
        else:
            nodes = (
                [] if self.why_waiting(index, shard, primary=True) else self._eligible_nodes(shard)
            )
        if (node := self._emptiest(index, nodes)) is None:
            return shard
        self._count(index, node, node not in shard.copies)
        copies = shard.copies | {node: Copy(self._members[node].session, self._ticket)}
        is_first = not (shard.in_sync or shard.away)
        return replace(shard, primary=node, term=shard.term + (not is_first), copies=copies)

    def fill(self, index: IndexMetadata, shard: ShardRouting) -> ShardRouting:
        """A node that comes back gets its place again, since it needs only what it has missed."""
        if self._missing(index, shard) <= 0 or self.why_waiting(index, shard):
            return shard
        for node in self._eligible_nodes(shard):
            if node in shard.away and self._missing(index, shard) > 0:
                shard = self._recover(index, shard, node)
        places = self._missing(index, shard) - len(self.awaited(index, shard))
        takers = [node for node in self._eligible_nodes(shard) if node not in shard.away]
        while places > 0 and (taker := self._emptiest(index, takers)) is not None:
            takers.remove(taker)
            shard, places = self._recover(index, shard, taker), places - 1
        return shard

    def trim(self, index: IndexMetadata, shard: ShardRouting) -> ShardRouting:
        """Ends moves, drops spare replicas, and forgets the copies that are no longer needed."""
        if not shard.primary:
            return shard
        building = [node for node, copy in shard.copies.items() if copy.recovering]
        if shard.leaving and self._missing(index, shard) > 0:
            shard = replace(shard, leaving="", successor="")
        elif shard.leaving and not building:
            replicas = shard.started[1:]
            if shard.leaving == shard.primary:
                return replace(shard, successor=shard.successor or replicas[-1])
            shard = shard.without(shard.leaving).out_of_sync(shard.leaving)
        while self._missing(index, shard) < 0:
            spare = (node for node in shard.copies if node not in (shard.primary, shard.leaving))
            node = max(
                spare,
                key=lambda candidate: (
                    candidate in building,
                    candidate not in self._open,
                    self._load[candidate],
                ),
            )
            self._count(index, node, -1)
            shard = shard.without(node).out_of_sync(node)
        if not building and not self._missing(index, shard):
            stale = [node for node in shard.in_sync if node not in shard.copies]
            return replace(shard.out_of_sync(*stale), away={}) if stale or shard.away else shard
        away = {
            n: absence
            for n, absence in shard.away.items()
            if self._now < absence.since + HISTORY_SECONDS
        }
        return shard if len(away) == len(shard.away) else replace(shard, away=away)

    def move(self, index: IndexMetadata, shard: ShardRouting) -> ShardRouting:
        """Builds one more copy, to replace one on a node that is being drained or is too full."""
        if self._moves >= MOVES_AT_ONCE or not self.is_settled(index, shard):
            return shard
        source = max(shard.copies, key=lambda node: (node not in self._open, self._load[node]))
        target = self._emptiest(index, self._eligible_nodes(shard))
        if target is None or self._is_busy(target) or self.why_waiting(index, shard):
            return shard
        uneven = self._load[source] - self._load[target] > 1
        kinds = ("all", "primaries" if source == shard.primary else "replicas")
        if source in self._open and not (uneven and self._setting("rebalance.enable") in kinds):
            return shard
        self._moves += 1
        self._count(index, source, -1)
        return replace(self._recover(index, shard, target), leaving=source)

    def why_waiting(
        self, index: IndexMetadata, shard: ShardRouting, *, primary: bool = False
    ) -> str | None:
        """Why no new copy of this shard can be made anywhere just now, if so."""
        if not (primary or shard.primary):
            return "the primary is unassigned"
        if index.closed and not primary:
            return "the index is closed"
        if self._setting("allocation.enable") in (("none",) if primary else _NO_REPLICAS):
            return f"{_PREFIX}allocation.enable forbids it"
        return None

    def why_not(self, shard: ShardRouting, node: str) -> str | None:
        """Why this node takes no new copy of the shard, if so."""
        if node in shard.copies:
            return "it holds a copy of this shard already"
        if node not in self._open:
            return f"{_PREFIX}allocation.exclude names it"
        if not self._may_retry(shard, node):
            return f"its copy failed, and is tried again later: {shard.away[node].reason}"
        return None

    def awaited(self, index: IndexMetadata, shard: ShardRouting) -> list[str]:
        """The nodes that have left so lately that their places are kept for them."""
        name = "index.unassigned.node_left.delayed_timeout"
        start = self._now - parse_seconds(index_settings.value(index.settings, name))
        gone = (
            (node, absence) for node, absence in shard.away.items() if node not in self._members
        )
        return [node for node, absence in gone if absence.since > start]

    def _recover(self, index: IndexMetadata, shard: ShardRouting, node: str) -> ShardRouting:
        """A node that is busy is counted as having the copy, and gets it in a later round. A copy
        of a shard that is new, or that is still in sync, is no work to speak of."""
        self._count(index, node, 1)
        if self._is_busy(node) and shard.in_sync and node not in shard.in_sync:
            return shard
        self._recoveries[node] += 1
        copy = Copy(self._members[node].session, self._ticket, recovering=True)
        # A copy in sync stays so, since the primary's own files may yet prove to be damaged.
        return replace(shard, copies=shard.copies | {node: copy})

    def _is_busy(self, node: str) -> bool:
        return self._recoveries[node] >= RECOVERIES_PER_NODE

    def _missing(self, index: IndexMetadata, shard: ShardRouting) -> int:
        return 1 + index.replicas + bool(shard.leaving) - len(shard.copies)

    def _eligible_nodes(self, shard: ShardRouting) -> list[str]:
        barred = {*shard.copies, *(node for node in shard.away if not self._may_retry(shard, node))}
        return [node for node in self._open if node not in barred]

    def _may_retry(self, shard: ShardRouting, node: str) -> bool:
        """The wait after a copy fails doubles each time, from half a second."""
        if (absence := shard.away.get(node)) is None or not absence.failures:
            return True
        wait = min(2 ** min(absence.failures, 16) / 4, _LONGEST_RETRY_SECONDS)
        return bool(self._now >= absence.since + wait)

    def _emptiest(self, index: IndexMetadata, nodes: list[str]) -> str | None:
        """Among the nodes with the fewest copies, the node with the fewest of this index."""
        loads = list(map(self._load.__getitem__, nodes))
        fewest = compress(nodes, map(min(loads, default=0).__eq__, loads))
        return min(fewest, key=self._index_load(index).__getitem__, default=None)

    def _count(self, index: IndexMetadata, node: str, copies: int) -> None:
        self._load[node] += copies
        self._index_load(index)[node] += copies
        self._is_uneven = None

    def _index_load(self, index: IndexMetadata) -> Counter[str]:
        if (load := self._index_loads.get(index.uuid)) is None:
            held = (
                node for shard in index.shards for node in shard.copies if node != shard.leaving
            )
            load = self._index_loads[index.uuid] = Counter(held)
        return load

    def _setting(self, name: str, default: str = "all") -> str:
        return str(self._settings.get(_PREFIX + name, default))

    def _is_excluded(self, node: str) -> bool:
        names = {"_id": node, "_name": self._members[node].name}
        return any(
            matches(pattern.strip(), name)
            for attribute, name in names.items()
            for pattern in self._setting(f"allocation.exclude.{attribute}", "").split(",")
        )
