"""Random faults on a simulated cluster under load, and then a check of the history.

    python -m tests.cluster.simulation.storm FIRST_SEED [COUNT] [--brief]

One seed alone also prints all that happened. A brief storm is shorter and has its faults closer
together, so that many more seeds can be run.
"""

import logging
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from shoal._errors import Error
from tests.cluster.history import History
from tests.cluster.simulation.troubles import STALLS
from tests.cluster.simulation.world import SETTINGS, World


class Size(NamedTuple):
    seconds: float
    clients: int
    requests_per_second: float
    """Of each client."""
    faults_per_second: list[float]
    nodes: list[int]
    shards: list[int]
    outages: float
    """The share of the storms that end with a fault that stays."""


FULL = Size(60, 6, 4, [0.1, 0.2, 0.4], [3, 3, 4, 5], [1, 2, 3], 1)
BRIEF = Size(6, 3, 1.5, [0.5, 1], [3, 3, 3, 4], [1, 1, 1, 2], 0.1)
RECOVERY_STEPS = ("agree", "receive", "install", "refresh")


class Storm:
    def __init__(self, world, size):
        self.world, self.random, self.size = world, world.random, size
        self.names = [f"n{number}" for number in range(self.random.choice(size.nodes))]
        self.history = History("storm")
        self.under_way = 0
        """The clients and faults that have not ended."""

    def run(self):
        world, random = self.world, self.random
        world.start(*self.names)
        world.until(lambda: len(world.state.members) == len(self.names))
        settings = SETTINGS | {
            "number_of_shards": random.choice(self.size.shards),
            "number_of_replicas": random.choice([1, 2]),
            "unassigned.node_left.delayed_timeout": random.choice(["0s", "5s", "1m"]),
        }
        self.history.create(world.client("n0"), settings)
        world.stormy, world.on_step = True, self.on_step
        for _ in range(self.size.clients):
            self.begin(self.client)
        faults = [self.crash] * 4 + [self.pause, self.cut, self.flush, self.stall] * 3
        faults += [self.crash_all, self.wipe, self.isolate, self.lose_etcd, self.administer]
        faults += [self.cut_from_peers, self.misbehave] * 2
        end, rate = world.now + self.size.seconds, random.choice(self.size.faults_per_second)
        while world.now < end:
            self.begin(random.choice(faults), random.choice(self.names))
            world.sleep(min(random.expovariate(rate), end - world.now + 1))
        world.stormy = False
        world.until(lambda: not self.under_way)
        world.settle()
        if random.random() < self.size.outages:
            self.outlast_a_fault()
        self.history.check({name: world.client(name) for name in self.names})

    def begin(self, task, *arguments):
        def run():
            task(*arguments)
            self.under_way -= 1

        self.under_way += 1
        self.world.background.spawn(run)

    def outlast_a_fault(self):
        """Every shard takes writes, and answers reads, while one node's fault stays."""
        world = self.world
        victim, witness = self.random.sample(self.names, 2)
        if (kind := self.random.choice([*STALLS, "peers"])) == "peers":
            world.note("cut from peers", victim)
            world.cuts.update(self.links_with_peers(victim))
        else:
            world.stall(victim, kind)
        self.history.write_everywhere(world.client(witness))
        world.heal()
        world.settle()

    def client(self):
        owned = []
        while self.world.stormy:
            request = self.world.client(self.random.choice(self.names))
            self.history.step(
                request, self.random, owned, timeout=self.random.choice(["1s", "1s", "1m"])
            )
            self.world.sleep(self.random.expovariate(self.size.requests_per_second))

    def on_step(self, step, sender, receiver):
        """Recoveries and resyncs are too brief for faults that come by the clock to meet."""
        if self.world.chance(0.05 if step in RECOVERY_STEPS else 0.002):
            faults = [partial(self.crash, sender), partial(self.crash, receiver)]
            faults += [partial(self.pause, sender), partial(self.sever, [(sender, receiver)])]
            faults += [partial(self.stall, receiver), partial(self.misbehave, sender)]
            self.world.note(f"fault at {step}")
            self.begin(self.random.choice(faults))

    def crash(self, name):
        if name in self.world.running:
            self.world.kill(name)
            self.restart(name)

    def restart(self, name):
        self.world.sleep(self.random.choice([0.01, 0.5, 3, 12]))
        self.world.start(name)

    def crash_all(self, _):
        for name in self.names:
            self.begin(self.crash, name)

    def wipe(self, name):
        """Never the only disk that has all of a shard."""
        world = self.world
        others = {id for other, id in world.ids.items() if other != name}
        shards = [shard for index in world.state.indices.values() for shard in index.shards]
        if name in world.running and all(others & {*shard.in_sync} for shard in shards):
            world.wipe(name)
            self.restart(name)

    def pause(self, name):
        if name in self.world.running:
            self.world.pause(name, self.random.choice([0.5, 5, 15]))

    def stall(self, name):
        if node := self.world.running.get(name):
            self.world.stall(name, self.random.choice(list(STALLS)))
            self.world.sleep(self.random.choice([1, 5, 20, 30]))
            node.troubles.resume()

    def misbehave(self, name):
        if node := self.world.running.get(name):
            self.world.note("exceptions", name)
            node.troubles.raising = {"*": self.random.choice([0.02, 0.2, 1])}
            self.world.sleep(self.random.choice([0.1, 1, 5]))
            node.troubles.raising = {}

    def cut_from_peers(self, name):
        self.sever(self.links_with_peers(name))

    def links_with_peers(self, name):
        """Those to the node, those from it, or a mixture."""
        inward = self.random.choice([0, 0.5, 1])
        peers = [other for other in self.names if other != name]
        return [(p, name) if self.random.random() < inward else (name, p) for p in peers]

    def cut(self, name):
        self.sever([(name, self.random.choice([*self.names, "etcd"]))])

    def isolate(self, name):
        self.sever([(name, "etcd"), *((other, name) for other in self.names)])

    def lose_etcd(self, _):
        self.sever([(name, "etcd") for name in self.names])

    def sever(self, links):
        self.world.note("cut", *links)
        self.world.cuts.update(links)
        self.world.sleep(self.random.choice([1, 5, 15]))
        self.world.cuts.difference_update(links)
        self.world.changed.notify_all()

    def flush(self, name):
        with suppress(Error):
            self.world.request(name, "POST", "/storm/_flush")

    def administer(self, name):
        request, drain = self.world.client(name), "cluster.routing.allocation.exclude._name"
        if self.random.random() < 0.5:
            with suppress(Error):
                request(
                    "PUT", "/storm/_settings", {"number_of_replicas": self.random.randint(1, 2)}
                )
            return
        self.world.note("drain", name)
        with suppress(Error):
            request("PUT", "/_cluster/settings", {"persistent": {drain: name}})
        self.world.sleep(8)
        while self.world.state.persistent_settings:
            with suppress(Error):
                request("PUT", "/_cluster/settings", {"persistent": {drain: None}})
            self.world.sleep(1)


def simulate(seed, size=FULL):
    """Returns the world as it ended. A failure says how to replay it."""
    # Where there is a file system in memory, syncs cost nothing.
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="shoal-storm-", dir=memory) as folder:
        world = World(seed, Path(folder))
        storm = Storm(world, size)
        try:
            world.run(lambda _: storm.run())
        except Exception as error:
            option = " --brief" * (size is BRIEF)
            error.add_note(f"replay with: python -m tests.cluster.simulation.storm {seed}{option}")
            error.trace = world.trace
            raise
    world.counts += storm.history.counts
    return world


def main(first, count=1, *, size):
    logging.getLogger("shoal.cluster").setLevel(logging.ERROR)
    counts, failures = Counter(), 0
    for seed in range(first, first + count):
        try:
            world = simulate(seed, size)
            trace, counts = world.trace, counts + world.counts
        except Exception as error:
            if count == 1:
                print(*error.trace, sep="\n")
                raise
            failures += 1
            print(f"seed {seed}: {type(error).__name__}: {str(error)[:300]}", flush=True)
    if count == 1:
        print(*trace, sep="\n")
    print(f"{count - failures} of {count} seeds passed; {dict(sorted(counts.items()))}")
    return bool(failures)


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:] if word != "--brief"]
    sys.exit(main(*numbers, size=BRIEF if "--brief" in sys.argv else FULL))
