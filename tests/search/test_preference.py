"""Which copies a read may go to, and in what order."""

import pytest

from shoal._coordinator.reading import readers
from shoal._state.cluster_state import Copy, ShardRouting

NODES = ("a", "b", "c")
SHARD = ShardRouting("b", in_sync=NODES, copies=dict.fromkeys(NODES, Copy("session", 1)))


@pytest.mark.parametrize(
    ("preference", "order"),
    [
        (None, "abc"),
        ("_local", "cab"),
        ("_only_local", "c"),
        ("_primary", "b"),
        ("_primary_first", "bac"),
        ("_replica", "ac"),
        ("_replica_first", "acb"),
        ("_shards:0|_primary", "b"),
    ],
)
def test_a_preference_orders_or_narrows_the_copies(preference, order):
    assert readers(SHARD, "c", preference, rotation=0) == list(order)


def test_reads_rotate_unless_the_preference_is_a_users_own():
    assert [readers(SHARD, "c", None, turn)[0] for turn in range(3)] == list(NODES)
    assert len({readers(SHARD, node, "ann", turn)[0] for turn, node in enumerate(NODES)}) == 1
