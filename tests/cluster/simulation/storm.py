"""Random faults on a simulated cluster under load, and then a check of the history.

    python -m tests.cluster.simulation.storm FIRST_SEED [COUNT]

One seed alone also prints all that happened.
"""

import logging
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from shoal._errors import Error
from tests.cluster.history import History
from tests.cluster.simulation.world import SETTINGS, World

SECONDS = 60
CLIENTS = 6
RECOVERY_STEPS = ("agree", "receive", "install", "refresh")


class Storm:
    def __init__(self, world):
        self.world, self.random = world, world.random
        self.names = [f"n{number}" for number in range(self.random.choice([3, 3, 4, 5]))]
        self.history = History("storm")
        self.clients = 0

    def run(self):
        world, random = self.world, self.random
        world.start(*self.names)
        world.settle()
        settings = SETTINGS | {
            "number_of_shards": random.choice([1, 2, 3]),
            "number_of_replicas": random.choice([1, 2]),
            "unassigned.node_left.delayed_timeout": random.choice(["0s", "5s", "1m"]),
        }
        self.history.create(world.client("n0"), settings)
        world.stormy, world.on_step = True, self.on_step
        for _ in range(CLIENTS):
            world.background.spawn(self.client)
        faults = [self.crash] * 4 + [self.pause, self.cut, self.flush] * 3
        faults += [self.crash_all, self.wipe, self.isolate, self.lose_etcd, self.administer]
        end, rate = world.now + SECONDS, random.choice([0.1, 0.2, 0.4])
        while world.now < end:
            world.sleep(random.expovariate(rate))
            world.background.spawn(partial(random.choice(faults), random.choice(self.names)))
        world.stormy = False
        world.sleep(20)
        world.until(lambda: not self.clients and len(world.running) == len(self.names))
        world.heal()
        world.settle()
        self.history.check({name: world.client(name) for name in self.names})

    def client(self):
        self.clients += 1
        owned = []
        while self.world.stormy:
            request = self.world.client(self.random.choice(self.names))
            self.history.step(
                request, self.random, owned, timeout=self.random.choice(["1s", "1s", "1m"])
            )
            self.world.sleep(self.random.expovariate(4))
        self.clients -= 1

    def on_step(self, step, sender, receiver):
        """Recoveries and resyncs are too brief for faults that come by the clock to meet."""
        if self.world.chance(0.05 if step in RECOVERY_STEPS else 0.002):
            faults = [partial(self.crash, sender), partial(self.crash, receiver)]
            faults += [partial(self.pause, sender), partial(self.sever, [(sender, receiver)])]
            self.world.note(f"fault at {step}")
            self.world.background.spawn(self.random.choice(faults))

    def crash(self, name):
        if name in self.world.running:
            self.world.kill(name)
            self.restart(name)

    def restart(self, name):
        self.world.sleep(self.random.choice([0.01, 0.5, 3, 12]))
        self.world.start(name)

    def crash_all(self, _):
        for name in self.names:
            self.world.background.spawn(partial(self.crash, name))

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


def simulate(seed):
    """Returns the world as it ended. A failure says how to replay it."""
    # Where there is a file system in memory, syncs cost nothing.
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="shoal-storm-", dir=memory) as folder:
        world = World(seed, Path(folder))
        storm = Storm(world)
        try:
            world.run(lambda _: storm.run())
        except Exception as error:
            error.add_note(f"replay with: python -m tests.cluster.simulation.storm {seed}")
            error.trace = world.trace
            raise
    world.counts += storm.history.counts
    return world


def main(first, count=1):
    logging.getLogger("shoal.cluster").setLevel(logging.ERROR)
    counts, failures = Counter(), 0
    for seed in range(first, first + count):
        try:
            world = simulate(seed)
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
    sys.exit(main(*map(int, sys.argv[1:])))
