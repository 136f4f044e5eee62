"""The master's choices, with copies that start at once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bench.allocation import loads, members, settle, unassigned
from shoal._cluster.allocation import Allocator, with_members
from shoal._cluster.census import Census
from shoal._cluster.replication.history import common_point


@settings(max_examples=40)
@given(
    st.integers(1, 3),
    st.integers(1, 7),
    st.integers(0, 3),
    st.lists(st.integers(1, 8), min_size=1, max_size=4).map(sorted),
)
def test_a_growing_cluster_is_even_and_has_all_the_copies_it_can(indices, shards, replicas, sizes):
    state, nodes = unassigned(indices, shards, replicas), {}
    for size in sizes:
        nodes = nodes | members(size - len(nodes))
        state, _ = settle(state, nodes, 0)
        assert sum(loads(state)) == indices * shards * min(1 + replicas, size)
        assert max(loads(state)) - min(loads(state)) <= 1


class CheckedAllocator(Allocator):
    def with_members(self, state, nodes, now):
        after = super().with_members(state, nodes, now)
        assert after == with_members(state, nodes, now)
        return after


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("+-cd"), st.integers(0, 3)), max_size=12))
def test_a_master_decides_the_same_whatever_it_has_seen_before(events):
    state, nodes, allocator = unassigned(2, 3, 1), members(2), CheckedAllocator()
    for step, (event, n) in enumerate(events):
        if event == "+":
            nodes = nodes | members(1)
        elif event == "-":
            nodes = {id: member for at, (id, member) in enumerate(nodes.items()) if at != n}
        elif event == "c":
            state = state.with_indices(*unassigned(n + 1, 2, n).indices.values())
        else:
            state = state.without_entries("indices", f"i{n}")
        state, _ = settle(state, nodes, 40 * step, allocator)


@pytest.mark.parametrize("size", [1, 3])
def test_a_new_index_has_the_master_look_at_no_other(size, monkeypatch):
    nodes, allocator, looked_at = members(size), Allocator(), set()
    state, _ = settle(unassigned(30, 1, 1), nodes, 0, allocator)
    is_at_rest = Census.is_at_rest

    def noting(census, index, shard):
        looked_at.add(index.name)
        return is_at_rest(census, index, shard)

    monkeypatch.setattr(Census, "is_at_rest", noting)
    state = state.with_indices(replace(unassigned(1, 1, 1).indices["i0"], name="new"))
    state, _ = settle(state, nodes, 0, allocator)
    assert state.indices["new"].started
    assert looked_at == {"new"}


def test_the_place_of_a_lost_replica_is_kept_for_a_minute():
    nodes = members(4)
    state, _ = settle(unassigned(1, 4, 1), nodes, 0)
    nodes = dict(list(nodes.items())[1:])
    for now, copies in ((0, 6), (59, 6), (61, 8)):
        state, _ = settle(state, nodes, now)
        assert sum(loads(state)) == copies
        assert all(shard.primary in nodes for shard in state.indices["i0"].shards)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.integers(0, 9)), min_size=1))
def test_the_common_point_is_where_two_histories_part(reigns):
    """Each primary writes a little, and brings each other copy some of the way."""

    def terms(log):
        return [(term, log.index(term)) for term in sorted(set(log))]

    logs = [[], [], []]
    for term, (leader, writes, reach) in enumerate(reigns, 1):
        announced = [*terms(logs[leader]), (term, len(logs[leader]))]
        ours = logs[leader] = logs[leader] + [term] * writes
        for other in {0, 1, 2} - {leader}:
            shared = sum(mine == theirs for mine, theirs in zip(ours, logs[other], strict=False))
            assert common_point(announced, terms(logs[other]), len(logs[other]) - 1) == shared - 1
            if (reach + other) % 2:
                logs[other] = ours[: max(shared, reach)]
