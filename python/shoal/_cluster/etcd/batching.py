"""Group commit for the cluster state: the changes that queue behind one commit share the next.

When a node leaves or returns, each of a thousand primaries may ask for a change at once. Every
commit costs a round through etcd and a sync on every node, however little it holds. The changes of
one commit see each other's effects, but all see the same `version`.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from shoal._cluster.etcd.client import EtcdUnavailable
from shoal._state.cluster_state import ClusterState
from shoal._state.store import Change

_Outcome = Future[ClusterState]


class Batcher:
    """Safe across threads. `commit` takes a change and a deadline, and runs in one at a time."""

    def __init__(self, commit: Callable[[Change, float], ClusterState]) -> None:
        self._commit = commit
        self._waiting: dict[_Outcome, Change] = {}
        """In order of arrival. Whoever pops a change decides what becomes of it."""
        self._is_committing = False
        self._committed = threading.Condition()

    def update(self, change: Change, seconds: float) -> ClusterState:
        outcome, deadline = _Outcome(), time.monotonic() + seconds
        with self._committed:
            self._waiting[outcome] = change
            if not self._committed.wait_for(
                lambda: outcome.done() or not self._is_committing, seconds
            ):
                self._waiting.pop(outcome, None)
                raise EtcdUnavailable("etcd does not answer, so the cluster's state cannot change")
            if outcome.done():
                return outcome.result()
            self._is_committing = True
        try:
            self._lead(outcome, deadline)
        finally:
            with self._committed:
                self._is_committing = False
                self._committed.notify_all()
        return outcome.result()

    def _lead(self, own: _Outcome, deadline: float) -> None:
        """The others join only once etcd has answered, so each waits out a silence by itself."""
        batch = {own: self._waiting.pop(own)}
        refusals: dict[_Outcome, Exception] = {}

        def change_all(state: ClusterState) -> ClusterState:
            for outcome in list(self._waiting):
                if waiting := self._waiting.pop(outcome, None):
                    batch[outcome] = waiting
            refusals.clear()
            for outcome, change in batch.items():
                try:
                    state = change(state)
                except Exception as error:
                    refusals[outcome] = error
            return state

        try:
            state = self._commit(change_all, deadline)
        except BaseException as error:
            for outcome in batch:
                outcome.set_exception(error)
            return
        for outcome in batch:
            if outcome in refusals:
                outcome.set_exception(refusals[outcome])
            else:
                outcome.set_result(state)
