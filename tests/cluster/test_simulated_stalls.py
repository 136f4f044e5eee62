"""Nodes that hang, raise unexpected exceptions or are cut off, in a simulated cluster. Each fault
stays until the test has seen the cluster work around it."""

import pytest

import shoal
from tests.cluster.simulation.troubles import STALLS
from tests.cluster.test_simulation import create, holds, routing, scenario, write


def put(world, name, id):
    return world.request(name, "PUT", f"/i/_doc/{id}", {"n": id})


def started(world):
    return [world.name(node) for node in routing(world).started]


def check_healed(world, ids):
    world.heal()
    world.settle()
    for name in started(world):
        assert holds(world, name) == ids


@pytest.mark.parametrize("kind", STALLS)
def test_a_stalled_replica_is_replaced(tmp_path, kind):
    @scenario
    def test(world):
        primary, replica = create(world)
        write(world, [1])
        world.stall(replica, kind)
        assert put(world, primary, 2)["_shards"]["successful"] == 1
        assert world.ids[replica] not in routing(world).in_sync
        world.until(lambda: len(started(world)) == 2 and replica not in started(world))
        check_healed(world, [1, 2])

    test(tmp_path)


@pytest.mark.parametrize("kind", ["copies", "disk"])
def test_a_primary_whose_disk_hangs_is_replaced(tmp_path, kind):
    @scenario
    def test(world):
        primary, replica = create(world)
        write(world, [1])
        world.stall(primary, kind)
        assert put(world, replica, 2)["_primary_term"] == 2
        check_healed(world, [1, 2])

    test(tmp_path)


@pytest.mark.parametrize("step", ["receive", "check", "append", "refresh"])
def test_a_copy_that_stalls_in_recovery_is_built_elsewhere(tmp_path, step):
    @scenario
    def test(world):
        [primary] = create(world, replicas=0)
        write(world, range(200))
        victim, spare = sorted(world.running.keys() - {primary}, key=world.ids.get)
        world.running[victim].troubles.hanging = {step}
        world.request(primary, "PUT", "/i/_settings", {"number_of_replicas": 1})
        world.until(lambda: world.counts["hang"])
        put(world, primary, 200)
        world.until(lambda: started(world) == [primary, spare])
        check_healed(world, list(range(201)))

    test(tmp_path)


@scenario
def test_reads_go_on_to_the_next_copy_and_calls_end_even_without_etcd(world):
    primary, replica = create(world)
    [other] = world.running.keys() - {primary, replica}
    write(world, [1])
    world.cuts.update((name, "etcd") for name in world.running)
    world.stall(primary, "copies")
    assert world.request(other, "GET", "/i/_doc/1?preference=_primary_first")["found"]
    assert world.request(other, "POST", "/i/_flush")["_shards"]["failed"] == 1
    assert world.request(primary, "GET", "/i/_doc/1?preference=_local")["found"]


@pytest.mark.parametrize(
    ("role", "step"),
    [
        *((0, step) for step in ("read_log", "call", "checkpoints", "set_checkpoints", "sync")),
        *((1, step) for step in ("append", "checkpoints")),
    ],
)
def test_an_unexpected_exception_in_replication_wedges_nothing(tmp_path, role, step):
    @scenario
    def test(world):
        holders = create(world)
        write(world, [1])
        troubles = world.running[holders[role]].troubles
        troubles.raising = {step: 1}
        world.background.spawn(lambda: (world.sleep(2), troubles.raising.clear()))
        try:
            put(world, holders[0], 2)
        except shoal.OutcomeUnknown:
            put(world, holders[0], 2)
        assert world.counts["exception"]
        check_healed(world, [1, 2])
        assert put(world, holders[0], 3)["_shards"]["successful"] == 2

    test(tmp_path)


@pytest.mark.parametrize("step", ["state", "set_term"])
def test_an_unexpected_exception_in_a_promotion_wedges_nothing(tmp_path, step):
    @scenario
    def test(world):
        primary, replica = create(world)
        write(world, [1])
        world.running[replica].troubles.raising = {step: 1}
        world.kill(primary)
        world.sleep(5)
        assert world.counts["exception"]
        world.heal()
        assert put(world, replica, 2)["result"] == "created"

    test(tmp_path)


@scenario
def test_an_unexpected_exception_in_telling_the_others_does_not_hold_a_change_up(world):
    world.running["a"].troubles.raising = {"call": 1}
    began = world.now
    world.request("a", "PUT", "/_ingest/pipeline/p", {"processors": []})
    assert (world.counts["exception"], world.now < began + 1) == (2, True)


@pytest.mark.parametrize("direction", [1, -1], ids=["outward", "inward"])
def test_a_node_that_reaches_etcd_but_no_peer_gives_up_its_primary(tmp_path, direction):
    @scenario
    def test(world):
        primary, replica = create(world)
        write(world, [1])
        world.cuts.update((primary, peer)[::direction] for peer in world.running.keys() - {primary})
        with pytest.raises(shoal.OutcomeUnknown):
            put(world, primary, 2)
        assert put(world, replica, 2)["_primary_term"] == 2
        world.sleep(100)
        assert world.ids[primary] not in world.state.members
        check_healed(world, [1, 2])

    test(tmp_path)
