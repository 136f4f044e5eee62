"""Real nodes that keep running but make no progress, and ones that only seem to."""

import signal
from concurrent.futures import ThreadPoolExecutor

import elasticsearch
import pytest

import shoal
from bench.engines.cluster import until
from tests.cluster.load import under_load
from tests.faulty_disk import FaultyDisk

NAMES = ("n1", "n2", "n3")
# A node that, once its pipe is opened, keeps the GIL for a while: a call through `PyDLL` does that.
HOLDING_THE_GIL = """
import ctypes, os, sys, threading
def hold(pipe):
    os.mkfifo(pipe)
    os.open(pipe, os.O_RDONLY)
    ctypes.PyDLL(None).sleep(5)
    print("held", flush=True)
threading.Thread(target=hold, args=[sys.argv[2] + ".pipe"], daemon=True).start()
import shoal.__main__
"""


def master(node):
    return node.request("GET", "/_cat/master", params={"format": "json"})[0]["node"]


def version(node):
    return node.request("GET", "/_cluster/state/version")["version"]


def test_a_node_that_holds_the_gil_keeps_its_place_and_a_frozen_one_does_not(own_cluster):
    for name in NAMES:
        own_cluster.add(name).command[1:3] = ["-c", HOLDING_THE_GIL]
    own_cluster.start(*NAMES)
    settings = {"number_of_shards": 3, "number_of_replicas": 1}
    own_cluster["n1"].db.create_index("i", settings=settings).put({"n": 0})
    own_cluster.settle()
    victim = own_cluster[master(own_cluster["n1"])]
    other = next(node for node in own_cluster.nodes.values() if node is not victim)
    before = version(other)

    victim.folder.with_suffix(".pipe").write_bytes(b"")
    other.db["i"].bulk([{"n": n} for n in range(30)])
    assert victim.process.stdout.readline() == b"held\n"
    assert version(other) == before

    victim.send(signal.SIGSTOP)
    try:
        other.db["i"].bulk([{"n": n} for n in range(30)])
        assert other.db.health()["number_of_nodes"] == 2
    finally:
        victim.send(signal.SIGCONT)
    own_cluster.settle()
    assert other.db["i"].count() == 61


@pytest.fixture
def disks(own_cluster, tmp_path):
    disks = {name: FaultyDisk(tmp_path / f"disk-{name}") for name in NAMES}
    for name, disk in disks.items():
        own_cluster.add(name, through=disk.through)
    own_cluster.start(*NAMES)
    own_cluster.settle()
    return disks


@pytest.mark.long
def test_a_master_whose_disk_hangs_leaves_with_its_primaries_and_replicas(own_cluster, disks):
    with under_load(own_cluster) as load:
        victim = master(own_cluster["n1"])
        other = next(node for name, node in own_cluster.nodes.items() if name != victim)
        load.avoided = {victim}
        with disks[victim].hanging():
            load.write_everywhere(other.request)
            until(lambda: other.db.health()["number_of_nodes"] == 2, "the node to leave")
            assert master(other) != victim
            assert own_cluster[victim].db.health()["status"] == "red"
            assert "this node has stalled" in own_cluster[victim].log.read_text()
            # The second reason is given once the node has seen its own removal.
            with pytest.raises(shoal.Unavailable, match=r"stalled|no started copy"):
                own_cluster[victim].request("GET", "/load/_search?preference=_only_local")
        load.avoided = set()


def test_a_client_does_not_repeat_a_write_that_a_replica_may_hold(own_cluster, disks):
    own_cluster["n1"].db.create_index("i").put({"n": 0})
    own_cluster.settle()
    primary, replica = (row["node"] for row in own_cluster.copies("i"))
    holder = own_cluster[replica]

    def has_arrived():
        stats = holder.request("GET", "/i/_stats/translog")["_all"]
        return stats["total"]["translog"]["operations"] == 4

    with elasticsearch.Elasticsearch(holder.url) as es, ThreadPoolExecutor(1) as pool:
        with disks[primary].hanging():
            write = pool.submit(es.index, index="i", document={"n": 1}, timeout="0s")
            until(has_arrived, "the replica to have the write")
            own_cluster[primary].stop()
        with pytest.raises(elasticsearch.ApiError, match="outcome_unknown_exception"):
            write.result()
    own_cluster.settle("yellow")
    holder.db["i"].refresh()
    assert holder.db["i"].count() == 2
