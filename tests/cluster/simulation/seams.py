"""The state store and the transport of a simulated node."""

import math

from msgspec.structs import replace

from shoal._cluster import wire
from shoal._cluster.deadlines import DEADLINES, unanswered
from shoal._cluster.threads import as_error, surviving
from shoal._errors import NodeUnreachable, Unavailable
from shoal._state.cluster_state import ClusterState

SILENCE_SECONDS = 10


class Store:
    """Each node hears of changes late, and may skip some. An update that times out may have been
    committed."""

    def __init__(self, world, name, process):
        self._world = world
        self._name = name
        self._process = process
        self._reading = process.lock()
        self._seen = world.state

    def watch(self, listener):
        self._listener = listener
        listener(self._seen)
        self._process.spawn(self._follow)

    def update(self, change):
        world = self._world
        self._process.troubles.meet("update")
        deadline = world.now + 20
        while world.now < deadline:
            world.sleep(world.latency())
            if not world.reaches_etcd(self._name):
                world.sleep(1)
                continue
            self._catch_up()
            before = self._seen
            if (after := change(before)) is before:
                return before
            world.sleep(world.latency())
            if world.state is before and world.reaches_etcd(self._name):
                world.commit(replace(after, version=before.version + 1))
                if world.chance(0.03):
                    break
                world.sleep(world.latency())
                self._catch_up()
                return self._seen
        raise Unavailable("etcd does not answer", type="master_not_discovered_exception")

    def check_writable(self):
        pass

    def close(self):
        pass

    def _follow(self):
        world = self._world
        while True:
            with world.changed:
                world.changed.wait_for(
                    lambda: world.state is not self._seen and world.reaches_etcd(self._name)
                )
            world.sleep(world.latency())
            with surviving():
                self._catch_up()

    def _catch_up(self):
        state = self._world.state
        with self._reading:
            if state.version > self._seen.version:
                try:
                    self._listener(state)
                finally:
                    self._seen = state


class Transport:
    """Calls are encoded as on the network, and are delayed, lost, repeated and abandoned."""

    def __init__(self, world, name, process, node):
        self._world = world
        self._name = name
        self._process = process
        self._node = node
        self._changed = process.condition()
        self._state = ClusterState("")
        self._awaited = 0

    def serve(self, receiver):
        self._receiver = receiver

    def learn(self, state):
        with self._changed:
            self._state = state
            self._changed.notify_all()

    def follow(self, state):
        with self._changed:
            self._awaited = max(self._awaited, state.version)
            self._changed.notify_all()

    def call(self, node_id, handler, *arguments, timeout=None):
        if node_id == self._node.id:
            self._receiver.watchdog.check()
            return handler(self._receiver, *arguments)
        self._process.troubles.meet("call")
        world, member = self._world, self._state.members.get(node_id)
        peer = member and world.running.get(member.name)
        if not peer or peer.member != member:
            world.sleep(world.latency())
            raise NodeUnreachable("the node has left or restarted")
        request = wire.encode_request(handler, member.session, self._state.version, arguments)
        name, answers, lost = wire.name_of(handler), [], []
        deadline = world.now + (timeout or DEADLINES.get(name) or math.inf)

        def deliver():
            world.sleep(world.latency())
            if (self._name, member.name) in world.cuts:
                return lost.append(request)
            world.on_delivery(handler.__name__, self._name, member.name)
            answer = peer.transport.answer(request)
            world.invariants.check_copies([peer])
            world.sleep(world.latency())
            with self._changed:
                (lost if (member.name, self._name) in world.cuts else answers).append(answer)
                return self._changed.notify_all()

        def deliver_late():
            world.sleep(world.random.expovariate(world.random.choice([2, 0.5, 0.1])))
            deliver()

        if world.chance(0.005):
            peer.process.spawn(deliver_late)
            raise unanswered(name, "the connection broke")
        peer.process.spawn(deliver)
        repeats = 0.02 if handler.__name__ == "append" else 0.5
        if handler.__module__.endswith(".replica") and world.chance(repeats):
            peer.process.spawn(deliver_late)
        heard = world.now
        while not answers:
            with self._changed:
                self._changed.wait_for(lambda: answers, 0.5)
            if not lost and peer.process.paused_until < world.now:
                heard = world.now
            has_left = peer.process.dead or self._state.members.get(node_id) != member
            is_late = world.now > min(deadline, heard + SILENCE_SECONDS)
            if not answers and (has_left or is_late or peer.watchdog.stall):
                raise unanswered(name, "contact was lost")
        return wire.decode_response(handler, answers[0])

    def answer(self, data):
        request = wire.decode_request(data)
        with self._changed:
            self._changed.wait_for(lambda: self._awaited >= request.state_version, 2)
            self._awaited = max(self._awaited, request.state_version)
        handler, arguments = request.bind()
        try:
            self._receiver.watchdog.check()
            return wire.encode_answer(handler(self._receiver, *arguments))
        except Exception as exception:
            return wire.encode_error(as_error(exception))
