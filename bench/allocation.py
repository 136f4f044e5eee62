"""The master's work for 100 nodes and 10,000 shards, with copies that start at once."""

import time
import zlib
from collections import Counter

from msgspec.structs import replace

from bench.report import table
from bench.run import Run
from shoal._cluster.allocation import Allocator
from shoal._node.folder import random_id
from shoal._state.changes import difference, snapshot
from shoal._state.cluster_state import ClusterState, IndexMetadata, Member, ShardRouting
from shoal._state.mappings import Mappings

NODES, INDICES, SHARDS = 100, 1000, 10


def members(count: int) -> dict[str, Member]:
    return {
        random_id(): Member(f"n{n}", random_id(), f"10.0.0.{n}:9300", f"10.0.0.{n}:9200", 1)
        for n in range(count)
    }


def unassigned(indices: int, shards: int, replicas: int) -> ClusterState:
    settings = {"index.number_of_shards": str(shards), "index.number_of_replicas": str(replicas)}
    made = (
        IndexMetadata(
            f"i{n}", random_id(), {**settings}, Mappings(), (ShardRouting(""),) * shards, shards
        )
        for n in range(indices)
    )
    return ClusterState(random_id()).with_indices(*made)


def loads(state: ClusterState) -> list[int]:
    shards = (shard for index in state.indices.values() for shard in index.shards)
    counts = Counter(node for shard in shards for node in shard.copies)
    return [counts[node] for node in state.members]


def settle(
    state: ClusterState, nodes: dict[str, Member], now: float, allocator: Allocator | None = None
) -> tuple[ClusterState, list[float]]:
    """The state once the master has nothing left to do, and the seconds of each of its rounds."""
    seconds, allocator = [], allocator or Allocator()
    while True:
        start = time.perf_counter()
        after = allocator.with_members(state, nodes, now)
        seconds.append(time.perf_counter() - start)
        if after is state:
            return state, seconds
        changed = (
            index for name, index in after.indices.items() if index is not state.indices[name]
        )
        started = (replace(index, shards=tuple(map(_started, index.shards))) for index in changed)
        state = replace(after.with_indices(*started), version=state.version + 1)


def _started(shard: ShardRouting) -> ShardRouting:
    """What the shard's primary does."""
    if not shard.primary:
        return shard
    if shard.successor:
        left = shard.without(shard.primary).out_of_sync(shard.primary)
        return replace(left, primary=shard.successor, term=shard.term + 1)
    copies = {node: replace(copy, recovering=False) for node, copy in shard.copies.items()}
    away = {node: absence for node, absence in shard.away.items() if node not in copies}
    return replace(shard, copies=copies, in_sync=tuple(copies), away=away)


def measure(run: Run) -> None:
    nodes, state = members(NODES), unassigned(INDICES, SHARDS, 1)
    allocator = Allocator()
    fewer = dict(list(nodes.items())[1:])
    rows: list[list[str | float]] = []
    for event, present, now in (
        ("All are placed", nodes, 0),
        ("Nothing changes", nodes, 0),
        ("A node dies", fewer, 0),
        ("Its replicas are rebuilt", fewer, 100),
        ("A new node joins", fewer | members(1), 100),
    ):
        before = state
        state, seconds = settle(state, present, now, allocator)
        spread = f"{min(loads(state))} to {max(loads(state))}"
        kilobytes = len(zlib.compress(difference(before, state), 1)) / 1000
        rows.append([event, len(seconds), 1000 * max(seconds), sum(seconds), kilobytes, spread])
    whole = snapshot(state)
    raw, stored = len(whole) / 1e6, len(zlib.compress(whole, 1)) / 1e6
    table(
        f"Allocating {INDICES * SHARDS:,} shards with a replica each to {NODES} nodes "
        f"(the state is {raw:.1f} MB, and {stored:.2f} MB in etcd)",
        ["", "Rounds", "Slowest, ms", "All, s", "Changed, kB", "Copies a node"],
        rows,
    )
