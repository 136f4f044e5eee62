"""The master of a simulated cluster, with the leases and probes that it goes by. It can be wrong
about who is alive, and act on what it saw long ago."""

from functools import partial

from msgspec.structs import replace

from shoal._cluster.allocation import with_members
from shoal._cluster.eligibility import Report, eligible_members
from shoal._cluster.etcd.presence import LEASE_SECONDS
from shoal._cluster.network import SILENCE_SECONDS


class Master:
    def __init__(self, world):
        self._world = world
        self._id = ""
        self._renewed = {}
        self._silent_since = {}
        self._reports = {}
        self._settled = None

    def run(self):
        world = self._world
        while True:
            world.sleep(world.random.uniform(0.01, 0.5))
            members = {id: m for id, m in self._eligible().items() if not world.chance(0.003)}
            if world.chance(0.008):
                world.background.spawn(
                    partial(self._allocate, members, world.random.uniform(1, 15))
                )
            self._allocate(members, 0)

    def _eligible(self):
        world, now = self._world, self._world.now
        nodes = world.running.values()
        dead = {m.session for m in world.state.members.values()} - {n.member.session for n in nodes}
        writers = [n for n in nodes if n.process.paused_until < now and world.reaches_etcd(n.name)]
        is_calm = not world.cuts and all(map(self._answers, nodes))
        if is_calm and not dead and len(writers) == len(nodes) == len(world.state.members):
            self._silent_since, self._reports = {}, {}
            self._renewed = dict.fromkeys(nodes, now)
            return world.state.members
        self._silent_since = {
            (one, other): self._silent_since.get((one, other), now)
            for one in (() if is_calm else writers)
            for other in nodes
            if other is not one and self._is_silent(one, other)
        }
        silent = [pair for pair, at in self._silent_since.items() if now >= at + SILENCE_SECONDS]
        for node in writers:
            unreachable = dead.union(other.member.session for one, other in silent if one is node)
            self._renewed[node] = now
            self._reports[node.node.id] = Report(bool(node.watchdog.stall), frozenset(unreachable))
        reported = {other for _, other in silent}
        ages = {node: now - self._renewed.get(node, -1e9) for node in nodes}
        leased = {
            node.node.id: node.member
            for node, age in ages.items()
            if age < (SILENCE_SECONDS if node in reported else LEASE_SECONDS)
        }
        lapsed = [node.member for node, age in ages.items() if age > 4 * LEASE_SECONDS]
        members = eligible_members(world.state.members, leased, self._reports, self._id, lapsed)
        if self._id not in members.keys() & leased.keys():
            self._id = min(members.keys() & leased.keys(), default="")
        return members if self._id else {}

    def _answers(self, node):
        return node.process.paused_until < self._world.now and not node.watchdog.stall

    def _is_silent(self, one, other):
        cuts = self._world.cuts
        is_cut = (one.name, other.name) in cuts or (other.name, one.name) in cuts
        return is_cut or not self._answers(other)

    def _allocate(self, members, delay):
        world = self._world
        if delay:
            world.sleep(delay)
        state = world.state
        if state is self._settled and members == state.members:
            return
        if members and any(map(world.reaches_etcd, world.running)):
            after = with_members(state, members, world.now)
            if after is not state:
                world.commit(replace(after, version=state.version + 1))
            # Only a copy that is away makes an allocation depend on the time.
            elif not any(shard.away for index in state.indices.values() for shard in index.shards):
                self._settled = state
