"""The coordinator of a node that is one of several, over any state store and transport."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from shoal._cluster.replication.copies import Copies
from shoal._cluster.replication.primaries import ReplicatedPrimaries
from shoal._cluster.threads import Threads, surviving
from shoal._cluster.watchdog import Watchdog
from shoal._cluster.wire import ping
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import Transport
from shoal._core import cancel
from shoal._errors import Error
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, IndexMetadata
from shoal._state.store import Change, StateStore

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

_PUBLISH_SECONDS = 2
_START_SECONDS = 30
_REPLICA_SECONDS = 5
# Acting on a state can wait for a copy that is replaying its translog, or flushing as it closes.
_APPLY_SECONDS = 60


class ClusterTransport(Transport["ClusterCoordinator"], Protocol):
    def serve(self, receiver: ClusterCoordinator) -> None:
        """From now on, calls to this node are given `receiver`."""

    def learn(self, state: ClusterState) -> None:
        """Takes the members that can be called from a state, before the node acts on it."""

    def follow(self, state: ClusterState) -> None:
        """Lets calls that were made under this state be served, after the node has acted on it."""


class ClusterCoordinator(Coordinator):
    holds_every_shard = False

    def __init__(
        self,
        node: Node,
        session: str,
        store: StateStore,
        transport: ClusterTransport,
        threads: Threads,
    ) -> None:
        self.watchdog = Watchdog()
        self.copies = Copies(node, session, store, transport, threads, self.watchdog)
        self._network = transport
        self._threads = threads
        self._changed = threads.condition()
        self._applying = threads.lock()
        self._newest = ClusterState("")
        transport.serve(self)
        super().__init__(node, store, transport, ReplicatedPrimaries(self.copies))

    @property
    def new_primary(self) -> str:
        return ""

    @property
    def is_halted(self) -> bool:
        return bool(self.watchdog.stall) or super().is_halted

    def update(self, change: Change) -> ClusterState:
        """Waits a little for the other nodes too, since a client may ask any of them next."""
        before, state = self._state, self._store.update(change)
        if state is not before:
            self._publish()
        return state

    def start_copies(self, index: IndexMetadata, timeout: float | None = None) -> bool:
        """Replicas of an empty shard take moments, and spare the first writes a recovery."""

        def has_started(state: ClusterState) -> bool:
            latest = state.by_uuid.get(index.uuid)
            return latest is None or latest.started

        def is_settled(state: ClusterState) -> bool:
            shards = state.by_uuid.get(index.uuid, index).shards
            return all(len(shard.started) == len(shard.copies) for shard in shards)

        if not self.await_state(has_started, _START_SECONDS if timeout is None else timeout):
            return False
        self.await_state(is_settled, _REPLICA_SECONDS)
        self._publish()
        return True

    def await_state(self, condition: Callable[[ClusterState], bool], timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: condition(self.state), timeout)

    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        if request := cancel.current():
            calls = [partial(request.run, call) for call in calls]
        return self._threads.gather(calls)

    def failover_seconds(self, timeout: float) -> float:
        return timeout

    def refresh_failed(self, error: Error) -> None:
        """A copy that fails, or cannot be reached, serves no reads."""

    def monotonic(self) -> float:
        return self._threads.monotonic()

    def periodic_tasks(self) -> list[Callable[[], None]]:
        """Each is to be called once a second, on a thread of its own since others may hang."""
        return [self.watchdog.tick, self.copies.tick, self.copies.check_disk, self._check_applied]

    def close(self) -> None:
        self.copies.close()
        super().close()
        with self._changed:
            self._changed.notify_all()

    def _apply(self, state: ClusterState) -> None:
        with self._applying:
            self._newest = state
            self._act_on(state)

    def _check_applied(self) -> None:
        """The store tells of a state only once, so one that the node failed to act on is tried
        again here."""
        version = self._newest.version
        with self.watchdog.watching("acting on the cluster's state", _APPLY_SECONDS):
            while not self.await_state(lambda state: state.version >= version, 1):
                with self._applying, surviving():
                    if self._state is not self._newest:
                        self._act_on(self._newest)

    def _act_on(self, state: ClusterState) -> None:
        if state.members != self._state.members and self._state.version:
            names = ", ".join(sorted(member.name for member in state.members.values()))
            _log.info("the cluster's nodes are now: %s", names or "none")
        self._network.learn(state)
        self.copies.apply(state)
        with self._changed:
            self._state = state
            self._changed.notify_all()
        self._network.follow(state)

    def _publish(self) -> None:
        """A node answers a call only once it has acted on the caller's state."""
        waiting = sorted(self._state.members.keys() - {self.node.id})
        answered = self._threads.condition()

        def ask(node: str) -> None:
            with surviving():
                self.transport.call(node, ping)
            with answered:
                waiting.remove(node)
                answered.notify_all()

        for node in list(waiting):
            self._threads.spawn(partial(ask, node))
        with answered:
            answered.wait_for(lambda: not waiting, _PUBLISH_SECONDS)
