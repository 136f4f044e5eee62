"""Real nodes under load, and an etcd that misbehaves."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal
from bench.engines.cluster import Cluster, Etcd, until
from tests.cluster.load import under_load

NAMES = ("n1", "n2", "n3")


@pytest.fixture
def make(needs_etcd, tmp_path):
    """Three nodes on an etcd of their own, with so many members."""
    made = []

    def make(members):
        made.append(cluster := Cluster(tmp_path, Etcd(tmp_path, members)))
        cluster.etcd.start()
        cluster.start(*NAMES)
        cluster.settle()
        return cluster

    yield make
    for cluster in made:
        with cluster:
            cluster.etcd.stop()


def terms(cluster):
    state = cluster["n1"].request("GET", "/_cluster/state/metadata")
    return state["metadata"]["indices"]["load"]["primary_terms"]


def is_refused(node):
    try:
        node.db["load"].delete("absent")
    except shoal.Unavailable as error:
        return "wiped or rolled back" in error.reason
    return False


@pytest.mark.long
def test_a_frozen_leader_lost_leases_and_compaction_cost_no_primary(make):
    cluster = make(3)
    etcd = cluster.etcd
    with under_load(cluster) as load:
        before, leader = terms(cluster), etcd.leader()
        leader.send(signal.SIGSTOP)
        cluster["n1"].db.create_index("during")
        time.sleep(12)
        leader.send(signal.SIGCONT)
        etcd.start()
        cluster.settle()

        leases = etcd.call("lease/leases", {})["leases"]
        assert len(leases) >= len(NAMES)
        for lease in leases:
            etcd.call("lease/revoke", lease)
        load.goes_on(200)
        revision = etcd.call("kv/range", {"key": "AA=="})["header"]["revision"]
        etcd.call("kv/compaction", {"revision": revision, "physical": True})
        cluster["n2"].db.create_index("after")
        cluster.settle()
        assert terms(cluster) == before


@pytest.mark.long
def test_without_a_quorum_writes_go_on_but_the_state_cannot_change(make):
    cluster = make(3)
    with under_load(cluster):
        cluster["n1"].db.create_index("plain").put({"n": 0}, id="0")
        cluster.settle()
        for member in cluster.etcd.members[:2]:
            member.stop()
        with pytest.raises(shoal.Unavailable, match="etcd"):
            cluster["n1"].db.create_index("refused")
        for name, node in cluster.nodes.items():
            assert node.db["plain"].put({"n": 1}, id=name).result == "created"
            assert node.db["plain"].get("0").source == {"n": 0}

        # No write may pass a dead replica by until etcd has confirmed its removal.
        [primary, replica] = [row["node"] for row in cluster.copies("plain")]
        cluster[replica].stop()
        with pytest.raises(shoal.OutcomeUnknown):
            cluster[primary].request("PUT", "/plain/_doc/1", {"n": 1}, params={"timeout": "1s"})
        cluster.etcd.start()
        assert cluster[primary].db["plain"].put({"n": 2}, id="2").result == "created"
        cluster.start(replica)


@pytest.mark.long
def test_commits_that_time_out_take_effect_once(make):
    cluster = make(1)
    [member] = cluster.etcd.members
    with under_load(cluster) as load, ThreadPoolExecutor(3) as pool:

        def create(name):
            return [cluster[name].db.create_index(f"{name}-{n}").name for n in range(15)]

        made = [pool.submit(create, name) for name in NAMES]
        for _ in range(6):
            time.sleep(0.3)
            member.send(signal.SIGSTOP)
            time.sleep(2)
            member.send(signal.SIGCONT)
        wanted = {name for each in made for name in each.result()}
        assert cluster["n1"].request("GET", "/n*").keys() == wanted
        load.goes_on()


@pytest.mark.parametrize("fault", ["wipe", pytest.param("old snapshot", marks=pytest.mark.long)])
def test_an_etcd_that_has_forgotten_stops_writes_until_it_is_restored(make, fault, tmp_path):
    cluster = make(1)
    etcd, data = cluster.etcd, cluster.etcd.members[0].folder
    if fault == "old snapshot":
        etcd.stop()
        shutil.copytree(data, tmp_path / "snapshot")
        etcd.start()
    with under_load(cluster):
        etcd.stop()
        shutil.rmtree(data)
        if fault == "old snapshot":
            (tmp_path / "snapshot").rename(data)
        etcd.start()
        for node in cluster.nodes.values():
            until(lambda node=node: is_refused(node), "writes to be refused")
        assert cluster["n1"].db["load"].get("counter-0")
        assert cluster["n1"].db.health()["status"] == "red"
        versions = {
            name: node.request("GET", "/_cluster/state/version")["version"]
            for name, node in cluster.nodes.items()
        }
        for name in NAMES:
            cluster[name].stop()
        newest = max(versions, key=versions.get)
        with pytest.raises(ChildProcessError, match="--restore-state"):
            cluster[newest].start()
        cluster[newest].start("--restore-state")
        cluster.start(*(name for name in NAMES if name != newest))
