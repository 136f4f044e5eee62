"""Replication and the life of shards, in a simulated cluster. `storm` has the random runs."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import shoal
from tests.cluster.simulation.storm import BRIEF, simulate
from tests.cluster.simulation.world import SETTINGS, World


def scenario(test):
    """Runs the test as a task of a calm world with the nodes a, b and c."""

    def run(tmp_path):
        def main(world):
            world.start("a", "b", "c")
            world.settle()
            test(world)

        World(1, tmp_path).run(main)

    return run


def create(world, name="i", shards=1, replicas=1, **settings):
    settings |= SETTINGS | {"number_of_shards": shards, "number_of_replicas": replicas}
    request(world, "PUT", f"/{name}", {"settings": settings})
    world.settle()
    return [world.name(node) for node in routing(world, name).started]


def routing(world, name="i"):
    return world.state.indices[name].shards[0]


def request(world, *arguments, **params):
    return world.request(min(world.running), *arguments, params=params)


def write(world, ids):
    lines = [line for id in ids for line in ({"index": {"_id": id}}, {"n": id})]
    assert not request(world, "POST", "/i/_bulk", lines)["errors"]


def holds(world, name):
    """The ids in that node's own copy."""
    request(world, "POST", "/i/_refresh")
    params = {"preference": "_only_local", "size": 1000}
    hits = world.request(name, "GET", "/i/_search", params=params)["hits"]["hits"]
    return sorted(int(hit["_id"]) for hit in hits)


def loads(world):
    shards = [shard for index in world.state.indices.values() for shard in index.shards]
    return {name: sum(id in shard.copies for shard in shards) for name, id in world.ids.items()}


@pytest.mark.parametrize("seed", range(6))
def test_a_storm_loses_nothing(seed):
    assert simulate(seed).counts["acknowledged"] > 20


def test_brief_storms_lose_nothing():
    counts = sum((simulate(seed, BRIEF).counts for seed in range(20)), Counter())
    assert min(counts[event] for event in ("acknowledged", "hang", "exception", "cut")) > 0


def test_a_seed_replays_exactly_in_another_process():
    def replay(hashing):
        command = [sys.executable, "-m", "tests.cluster.simulation.storm", "7"]
        environment = os.environ | {"PYTHONHASHSEED": hashing}
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment)

    assert replay("1") == replay("2")


@scenario
def test_a_paused_primary_that_resumes_acknowledges_nothing_in_its_old_term(world):
    primary, replica = create(world, **{"unassigned.node_left.delayed_timeout": "5m"})
    world.cuts.add((primary, "etcd"))
    world.pause(primary, 15)
    assert world.request(replica, "PUT", "/i/_doc/1", {})["_primary_term"] == 2
    with pytest.raises(shoal.OutcomeUnknown):
        world.request(primary, "PUT", "/i/_doc/2", {})
    world.heal()
    world.settle()
    assert holds(world, primary) == holds(world, replica) == [1]


@scenario
def test_neither_a_stale_nor_a_wiped_copy_is_promoted(world):
    primary, stale, wiped = create(world, replicas=2)
    world.kill(stale)
    world.wipe(wiped)
    write(world, [1])
    world.kill(primary)
    world.start(stale, wiped)
    world.sleep(120)
    assert request(world, "GET", "/_cluster/health")["status"] == "red"
    why = request(world, "GET", "/_cluster/allocation/explain")
    assert (why["primary"], why["can_allocate"]) == (True, "no_valid_shard_copy")
    with pytest.raises(shoal.Unavailable) as refusal:
        request(world, "PUT", "/i/_doc/2", {})
    assert refusal.value.type == "unavailable_shards_exception"
    world.start(primary)
    world.settle()
    assert holds(world, stale) == holds(world, wiped) == [1]


@scenario
def test_the_second_primary_dies_during_its_resync(world):
    first, second, third = create(world, replicas=2)
    write(world, [1])
    world.cuts.add((first, third))

    def half_replicated():
        with pytest.raises(shoal.OutcomeUnknown):
            world.request(first, "PUT", "/i/_doc/2", {})

    world.background.spawn(half_replicated)
    world.sleep(1)
    world.on_step = lambda step, sender, _: world.background.spawn(lambda: world.kill(sender))
    world.kill(first)
    world.until(lambda: routing(world).term == 3)
    world.on_step = lambda *_: None
    assert list(world.running) == [third]
    write(world, [3])
    world.heal()
    world.start(first, second)
    world.settle()
    assert holds(world, first) == holds(world, second) == holds(world, third) == [1, 3]


@scenario
def test_a_damaged_primary_gives_way_to_a_copy_that_restarted_with_it(world):
    holders = create(world)
    write(world, range(5))
    for name in holders:
        world.kill(name)
    world.until(lambda: not routing(world).copies)
    damaged = min(holders, key=lambda name: routing(world).in_sync.index(world.ids[name]))
    for path in (world.folder / damaged).glob("indices/*/0/*"):
        path.write_bytes(path.read_bytes()[:20])
    world.start(*holders)
    world.settle()
    for node in routing(world).started:
        assert holds(world, world.name(node)) == [0, 1, 2, 3, 4]


@scenario
def test_a_returning_copy_gets_operations_and_a_new_one_files(world):
    primary, replica = create(world)
    write(world, range(200))
    world.kill(replica)
    write(world, range(200, 400))
    world.sleep(30)
    request(world, "POST", "/i/_flush")
    assert len(routing(world).copies) == 1
    world.start(replica)
    world.settle()
    assert (holds(world, replica), world.counts["install"]) == (list(range(400)), 0)

    world.kill(replica)
    world.sleep(70)
    [spare] = world.running.keys() - {primary}
    assert (holds(world, spare), world.counts["install"]) == (list(range(400)), 1)
    world.start(replica)
    world.settle()
    assert not list((world.folder / replica).glob("indices/*/*"))


@scenario
def test_an_index_is_deleted_and_made_again_while_a_node_is_away(world):
    create(world, replicas=2)
    write(world, [1])
    old = world.state.indices["i"].uuid
    world.kill("c")
    request(world, "DELETE", "/i")
    create(world, replicas=2)
    write(world, [2])
    world.start("c")
    world.settle()
    assert holds(world, "c") == [2]
    assert not (world.folder / "c" / "indices" / old).exists()


@scenario
def test_shards_follow_nodes_that_join_or_are_drained_while_writes_go_on(world):
    create(world, shards=6)
    written = []

    def client():
        while len(written) < 300:
            write(world, [len(written)])
            written.append(None)
            world.sleep(0.03)

    world.background.spawn(client)
    world.start("d")
    world.settle()
    assert loads(world) == dict.fromkeys("abcd", 3)
    drain = {"persistent": {"cluster.routing.allocation.exclude._name": "b"}}
    request(world, "PUT", "/_cluster/settings", drain)
    world.settle()
    assert loads(world) == {"a": 4, "b": 0, "c": 4, "d": 4}
    world.until(lambda: len(written) == 300)
    request(world, "POST", "/i/_refresh")
    assert request(world, "GET", "/i/_stats")["_all"]["total"]["docs"]["count"] == 600
    request(world, "PUT", "/i/_settings", {"number_of_replicas": 0})
    world.settle()
    assert loads(world) == {"a": 2, "b": 0, "c": 2, "d": 2}


@scenario
def test_with_async_durability_a_running_copy_is_preferred_to_a_crashed_one(world):
    primary, replica = create(world, **{"translog.durability": "async"})
    write(world, range(5))
    world.kill(primary)
    world.start(primary)
    world.settle()
    assert world.name(routing(world).primary) == replica
    assert holds(world, primary) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_write_whose_answer_is_lost_is_neither_doubled_nor_called_a_conflict(tmp_path, in_bulk):
    def lose_answer(world, op, id):
        primary, replica = map(world.name, routing(world).started)
        [coordinator] = world.running.keys() - {primary, replica}
        world.cuts.add((primary, coordinator))
        world.background.spawn(lambda: (world.sleep(1), world.kill(primary)))
        try:
            if in_bulk:
                lines = [{op: {"_id": id} if id else {}}, {}]
                item = world.request(coordinator, "POST", "/i/_bulk", lines)["items"][0][op]
                return item.get("result") or item["error"]["type"]
            path = f"/i/_doc/{id}?op_type={op}" if id else f"/i/_doc?op_type={op}"
            return world.request(coordinator, "POST", path, {})["result"]
        except shoal.Error as error:
            return error.type
        finally:
            world.heal()
            world.start(primary)
            world.settle()

    @scenario
    def test(world):
        create(world)
        assert lose_answer(world, "create", None) == "created"
        assert lose_answer(world, "create", "1") == "outcome_unknown_exception"
        request(world, "POST", "/i/_refresh")
        assert request(world, "GET", "/i/_stats")["_all"]["total"]["docs"]["count"] == 4

    test(tmp_path)


@pytest.mark.parametrize(("command", "kept"), [("stale", [1, 3]), ("empty", [3])])
def test_an_operator_can_give_up_writes_to_end_a_red_shard(tmp_path, command, kept):
    @scenario
    def test(world):
        primary, stale = create(world)
        [other] = world.running.keys() - {primary, stale}
        write(world, [1])
        world.kill(stale)
        write(world, [2])
        world.kill(primary)
        world.start(stale)
        world.sleep(5)
        world.invariants.accepts_loss = True

        def reroute(command, **choice):
            choice = {"index": "i", "shard": 0, "node": stale, "accept_data_loss": True} | choice
            body = {"commands": [{f"allocate_{command}_primary": choice}]}
            request(world, "POST", "/_cluster/reroute", body)

        with pytest.raises(shoal.BadRequest, match="accept_data_loss"):
            reroute(command, accept_data_loss=False)
        with pytest.raises(shoal.BadRequest, match="has no copy"):
            reroute("stale", node=other)
        reroute(command)
        with pytest.raises(shoal.BadRequest, match="has a primary"):
            reroute(command)
        write(world, [3])
        world.start(primary)
        request(world, "PUT", "/i/_settings", {"number_of_replicas": 2})
        world.settle()
        assert holds(world, primary) == holds(world, stale) == holds(world, other) == kept

    test(tmp_path)
