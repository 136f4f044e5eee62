"""Real nodes that are killed, stopped and frozen under load."""

import resource
import signal

import pytest

from bench.engines.cluster import until
from tests.cluster.load import under_load

NAMES = ("n1", "n2", "n3")


@pytest.fixture
def three(own_cluster):
    own_cluster.start(*NAMES)
    own_cluster.settle()
    return own_cluster


def master(cluster):
    node = next(iter(cluster.running.values()))
    return node.request("GET", "/_cat/master", params={"format": "json"})[0]["node"]


def test_the_master_is_killed_then_a_node_is_stopped_then_all_are_killed(three):
    with under_load(three) as load:
        victim = master(three)
        three[victim].stop()
        three.settle("yellow")
        load.goes_on()
        assert master(three) in three.running
        why = three[master(three)].request("GET", "/_cluster/allocation/explain")
        assert (why["unassigned_info"]["reason"], why["can_allocate"]) == (
            "NODE_LEFT",
            "allocation_delayed",
        )
        three.start(victim)
        three.settle()

        victim = three.primary("load")
        assert three[victim].stop(signal.SIGTERM) == 0
        load.goes_on()
        three.start(victim)

        for name in NAMES:
            three[name].send(signal.SIGKILL)
        for name in NAMES:
            three[name].stop()
        three.start(*NAMES)


@pytest.mark.long
@pytest.mark.parametrize(
    "choose", [master, lambda cluster: cluster.primary("load")], ids=["master", "primary"]
)
def test_a_frozen_node_is_replaced_and_then_resumes(three, choose):
    with under_load(three) as load:
        victim = choose(three)
        other = next(node for name, node in three.nodes.items() if name != victim)
        load.avoided = {victim}
        three[victim].send(signal.SIGSTOP)
        try:
            until(lambda: other.db.health()["number_of_nodes"] == 2, "the node to be removed")
            load.goes_on()
        finally:
            load.avoided = set()
            three[victim].send(signal.SIGCONT)


@pytest.mark.long
def test_each_node_is_killed_in_turn_with_no_time_to_recover(three):
    with under_load(three, number_of_replicas=2) as load:
        for name in NAMES * 4:
            three[name].stop()
            load.goes_on(10)
            three.start(name)
            three[name].request("POST", "/load/_flush")


@pytest.mark.long
def test_a_node_is_lost_for_good_and_a_new_one_takes_its_share(three):
    with under_load(three, **{"unassigned.node_left.delayed_timeout": "1s"}) as load:
        load.goes_on(500)
        three["n1"].stop()
        three.settle()
        three.start("n4")
        until(lambda: [copy["node"] for copy in three.copies("load")].count("n4") == 2, "a balance")


@pytest.mark.long
@pytest.mark.parametrize("role", [0, 1], ids=["primary", "replica"])
def test_a_disk_that_fills_up_loses_nothing(three, role):
    with under_load(three, number_of_shards=1) as load:
        pid = three[three.copies("load")[role]["node"]].process.pid
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, before[1]))
        load.goes_on(300)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
