"""The coordinator of a node that is one of several, over any pair of seams."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from shoal._actions.coordinator import Coordinator
from shoal._cluster.replication.copies import Copies
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._cluster.store import Change, StateStore
from shoal._cluster.threads import Threads
from shoal._cluster.transport import Transport
from shoal._cluster.wire import ping
from shoal._errors import Error
from shoal._node.node import Node

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

_PUBLISH_SECONDS = 2
_START_SECONDS = 30
_REPLICA_SECONDS = 5


class ClusterTransport(Transport, Protocol):
    def learn(self, state: ClusterState) -> None:
        """Before the node acts on a state: who can be called."""

    def follow(self, state: ClusterState) -> None:
        """After that: calls that were made under this state may be served."""


class ClusterCoordinator(Coordinator):
    def __init__(
        self,
        node: Node,
        session: str,
        store: StateStore,
        transport: ClusterTransport,
        threads: Threads,
    ) -> None:
        self.copies = node.replicator = Copies(node, session, store, transport, threads)
        self._network = transport
        self._threads = threads
        self._changed = threads.condition()
        super().__init__(node, store, transport)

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
        return self._threads.gather(calls)

    def monotonic(self) -> float:
        return self._threads.monotonic()

    def close(self) -> None:
        self.copies.close()
        super().close()
        with self._changed:
            self._changed.notify_all()

    def _apply(self, state: ClusterState) -> None:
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
            with suppress(Error):
                self.transport.call(node, ping)
            with answered:
                waiting.remove(node)
                answered.notify_all()

        for node in list(waiting):
            self._threads.spawn(partial(ask, node))
        with answered:
            answered.wait_for(lambda: not waiting, _PUBLISH_SECONDS)
