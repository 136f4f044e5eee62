"""The master's choices, with copies that start at once."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bench.allocation import loads, members, settle, unassigned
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
