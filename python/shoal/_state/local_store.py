"""The state store of a cluster of one: a journal of changes in the data folder."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from shoal._node.journal import Journal
from shoal._state.changes import applied, difference, snapshot
from shoal._state.cluster_state import ClusterState
from shoal._state.store import Change, Listener

_SLACK = 1 << 20


class LocalStateStore:
    """A change costs the entries that it touches, however many indices there are. The journal is
    rewritten as one record when it has doubled. `guard` may refuse a write by raising."""

    def __init__(
        self, path: Path, guard: Callable[[], None] = lambda: None, *, read_only: bool = False
    ) -> None:
        self._guard = guard
        self._lock = threading.Lock()
        self._listener: Listener = lambda state: None
        self._journal = Journal(path)
        records = self._journal.read()
        if not read_only:
            self._journal.settle()
        # As in Elasticsearch, transient settings do not outlive a restart.
        self._state = replace(reduce(applied, records, ClusterState("")), transient_settings={})
        self._rewrite_at = 2 * len(records[0]) + _SLACK

    @staticmethod
    def create(path: Path, uuid: str) -> None:
        LocalStateStore.restore(path, ClusterState(uuid))

    @staticmethod
    def restore(path: Path, state: ClusterState) -> None:
        Journal.create(path, snapshot(state))

    def watch(self, listener: Listener) -> None:
        with self._lock:
            self._listener = listener
            listener(self._state)

    def update(self, change: Change) -> ClusterState:
        with self._lock:
            before = self._state
            after = change(before)
            if after is before:
                return before
            after = replace(after, version=before.version + 1)
            try:
                self._write(before, after)
            except KeyboardInterrupt:
                # The record may be on disk by now, and writing it twice does no harm.
                self._write(before, after)
                raise
            return after

    @property
    def state(self) -> ClusterState:
        return self._state

    def keep(self, state: ClusterState) -> None:
        """Records a state that was agreed on elsewhere, with its version."""
        with self._lock:
            self._write(self._state, state)

    def check_writable(self) -> None:
        pass

    def close(self) -> None:
        with self._lock:
            self._journal.close()

    def _write(self, before: ClusterState, after: ClusterState) -> None:
        self._guard()
        if self._journal.size < self._rewrite_at:
            self._journal.append(difference(before, after))
        else:
            self._journal.rewrite(snapshot(after))
            self._rewrite_at = 2 * self._journal.size + _SLACK
        self._state = after
        self._listener(after)
