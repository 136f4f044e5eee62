"""A Kafka consumer's fence and times hold on every primary, through any node."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal
from shoal._actions.documents.fences import Fence
from shoal._actions.documents.load import Lines, Records

KEYS = [str(n) for n in range(30)]


def claim(node):
    return Fence(["p0"], node.request("POST", "/_shoal/fences", {"names": ["p0"]})["epoch"])


def write(node, fence, time, tombstones=()):
    records = Records(fence, [time] * len(KEYS), KEYS, list(tombstones))
    data = b'{"time": %d}\n' % time * len(KEYS)
    return node.db._backend.load(Lines("fenced", data, records=records))


def test_claims_that_share_a_commit_get_different_epochs(own_cluster):
    own_cluster.start("n1")
    node = own_cluster["n1"]
    with ThreadPoolExecutor(16) as pool:
        epochs = {fence.epoch for fence in pool.map(claim, [node] * 64)}
    assert len(epochs) == 64
    assert write(node, Fence(["p0"], max(epochs)), 1000).count == len(KEYS)


def test_late_and_older_writes_are_refused_after_a_fail_over(own_cluster):
    own_cluster.start("n1", "n2", "n3")
    n1, n2, n3 = own_cluster.nodes.values()
    n1.db.create_index("fenced", settings={"number_of_shards": 3})
    own_cluster.settle()
    late, current = claim(n1), claim(n2)
    assert write(n3, current, 5000, tombstones=[1]).count == len(KEYS) - 1
    n3.stop()
    with pytest.raises(shoal.Unavailable, match="another consumer"):
        write(n1, late, 9000)
    assert [refusal.status for refusal in write(n2, current, 4000).refusals] == [409] * len(KEYS)
    found = [n1.db["fenced"].get(key) for key in KEYS]
    assert [document and document.source["time"] for document in found] == [None] + [5000] * 29
