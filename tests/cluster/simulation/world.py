"""A cluster in one process: real nodes and shards, between a simulated etcd, network and clock."""

import shutil
from collections import Counter
from contextlib import closing, contextmanager, suppress
from functools import partial
from unittest import mock

from shoal import _core, _rest
from shoal._cluster.coordinator import ClusterCoordinator
from shoal._cluster.threads import surviving
from shoal._errors import Error, OutcomeUnknown, ShardUnavailable
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, Member
from tests.cluster.simulation.invariants import Invariants
from tests.cluster.simulation.master import Master
from tests.cluster.simulation.scheduler import Condition, Process, Scheduler
from tests.cluster.simulation.seams import Store, Transport
from tests.cluster.simulation.troubles import STALLS, InjectedBug, Troubles, injected

# Nothing happens by the real clock.
SETTINGS = {
    "refresh_interval": "-1",
    "translog.flush_threshold_age": "-1",
    "translog.sync_interval": "1h",
    "merge.policy.segments_per_tier": 1000,
}


@contextmanager
def _one_runtime():
    """The nodes share their native threads, since starting those is much of a node's start."""
    kind = _core.shard.Runtime
    with (
        closing(kind(threads=1)) as runtime,
        mock.patch.object(kind, "close", lambda _: None),
        mock.patch.object(_core.shard, "Runtime", lambda *_, **__: runtime),
    ):
        yield


class Running:
    """A node, from a start to a crash."""

    def __init__(self, world, name):
        self.name = name
        self.process = Process(world.scheduler)
        self.troubles = self.process.troubles = Troubles(world)
        self.member = Member(name, random_id(), f"{name}:1", f"{name}:2", 1)
        self.node = Node(DataFolder(world.folder / name), world.ids.setdefault(name, random_id()))
        self.node.folder.clear_staging()
        self.transport = Transport(world, name, self.process, self.node)
        store = Store(world, name, self.process)
        self.coordinator = ClusterCoordinator(
            self.node, self.member.session, store, self.transport, self.process
        )
        self.watchdog = self.coordinator.watchdog

        def repeat(task):
            while True:
                world.sleep(1)
                with surviving():
                    task()

        for task in self.coordinator.periodic_tasks():
            self.process.spawn(partial(repeat, task))

    def crash(self):
        """As a power cut: what was not synced is gone, and nothing is flushed."""
        self.process.kill()
        for index in self.node._indices.values():
            for number, shard in list(index._shards.items()):
                with suppress(Error):
                    checkpoints = shard.checkpoints()
                    if checkpoints.local_checkpoint < checkpoints.max_seq_no:
                        index.roll_back(number, checkpoints.local_checkpoint)
            index.close(Error("crashed"), flush=False)
        self.node.close()


class World:
    def __init__(self, seed, folder):
        self.scheduler = Scheduler(seed)
        self.random = self.scheduler.random
        self.sleep = self.scheduler.wait
        self.folder = folder
        self.state = ClusterState("simulated", eras={"0": 0})
        self.changed = Condition(self.scheduler)
        self.ids = {}
        self.running = {}
        self.cuts = set()
        """The pairs of names from which to which nothing gets through. One may be "etcd"."""
        self.stormy = False
        """Whether messages and commits go wrong by chance."""
        self.on_step = lambda step, sender, receiver: None
        self.counts = Counter()
        self.trace = []
        self.invariants = Invariants(self)
        self.background = Process(self.scheduler)

    def run(self, scenario):
        def main():
            try:
                self.background.spawn(Master(self).run)
                scenario(self)
            finally:
                self.background.kill()
                for name in list(self.running):
                    self.kill(name)

        randomness = mock.patch("os.urandom", self.random.randbytes)
        with randomness, _one_runtime(), self.invariants.watching(), injected(self):
            self.scheduler.run(main)

    @property
    def now(self):
        return self.scheduler.now

    def chance(self, probability):
        return self.stormy and self.random.random() < probability

    def latency(self):
        return self.random.expovariate(2 if self.chance(0.01) else 300)

    def note(self, *event):
        self.counts[event[0]] += 1
        self.trace.append(f"{self.now:10.4f} " + " ".join(map(str, event)))

    def start(self, *names):
        for name in names:
            self.note("start", name)
            self.running[name] = Running(self, name)

    def kill(self, name):
        if running := self.running.pop(name, None):
            self.note("kill", name)
            running.crash()

    def wipe(self, name):
        self.kill(name)
        self.note("wipe", name)
        shutil.rmtree(self.folder / name)
        del self.ids[name]

    def pause(self, name, seconds):
        self.note("pause", name, seconds)
        self.running[name].process.paused_until = self.now + seconds

    def stall(self, name, kind):
        """Until it is healed. `kind` is among `STALLS`."""
        self.note(f"stall of {kind}", name)
        self.running[name].troubles.hanging = STALLS[kind]

    def heal(self):
        for node in self.running.values():
            node.troubles.resume()
            node.troubles.raising = {}
        self.cuts.clear()
        self.changed.notify_all()

    def name(self, node_id):
        return next((name for name, id in self.ids.items() if id == node_id), "wiped")

    def reaches_etcd(self, name):
        return (name, "etcd") not in self.cuts

    def on_delivery(self, step, sender, receiver):
        self.counts[step] += 1
        self.on_step(step, sender, receiver)

    def commit(self, state):
        for name, index in state.indices.items():
            before = self.state.by_uuid.get(index.uuid)
            for number, shard in enumerate(index.shards):
                if not before or before.shards[number] != shard:
                    places = [[*map(self.name, ids)] for ids in (shard.copies, shard.in_sync)]
                    primary = shard.primary and self.name(shard.primary)
                    self.note("route", name, number, "term", shard.term, primary, *places)
                if before:
                    self.invariants.check_change(before.shards[number], shard)
        self.state = state
        self.invariants.check_copies()
        self.changed.notify_all()

    def request(self, name, method, path, body=None, *, params=None):
        """A REST call to a node, which may die during it."""
        if (running := self.running.get(name)) is None:
            raise ShardUnavailable("the node is down")
        outcomes, done = [], Condition(self.scheduler)

        def serve():
            try:
                outcomes.append(_rest.call(running.coordinator, method, path, params, body))
            except Error as error:
                if "fault in shoal" in error.reason and InjectedBug.__name__ not in error.reason:
                    raise
                outcomes.append(error)
            done.notify_all()

        running.process.spawn(serve)
        while not outcomes:
            if running.process.dead:
                raise OutcomeUnknown("the node has died")
            done.wait_for(lambda: outcomes, 0.5)
        if isinstance(outcomes[0], Error):
            raise outcomes[0]
        return outcomes[0]

    def client(self, name):
        return partial(self.request, name)

    def until(self, condition, seconds=300):
        deadline = self.now + seconds
        while not condition():
            assert self.now < deadline, "it never came about"
            self.sleep(0.1)

    def settle(self):
        """Until every node has joined, and for some seconds every copy has started."""

        def is_settled():
            members = {self.ids[name]: node.member for name, node in self.running.items()}
            return self.state.members == members and all(
                len(shard.started) == len(shard.copies) == min(1 + index.replicas, len(members))
                for index in self.state.indices.values()
                for shard in index.shards
            )

        state = None
        while state is not self.state:
            self.until(is_settled)
            state = self.state
            self.sleep(3)
