"""Keeps etcd from filling up: the master's snapshots of the log, and compactions of the history."""

from __future__ import annotations

import time

from shoal._cluster.etcd.client import Etcd
from shoal._cluster.etcd.log import Head, StateLog
from shoal._cluster.etcd.store import EtcdStateStore
from shoal._state.cluster_state import ClusterState

COMPACT_SECONDS = 300.0


class Upkeep:
    def __init__(self, etcd: Etcd, prefix: str, store: EtcdStateStore) -> None:
        self._etcd = etcd
        self._prefix = prefix
        self._log = StateLog(etcd, prefix)
        self._store = store
        self._earlier: tuple[ClusterState, Head | None] = (ClusterState(""), None)
        self._compact_at = time.monotonic() + COMPACT_SECONDS

    def tick(self, *, is_master: bool) -> None:
        """A node calls this about once a second. A snapshot is of the state at the call before,
        which the other nodes have read by now, so none of them has to read the snapshot."""
        (state, head), self._earlier = self._earlier, self._store.latest
        self._etcd.check_quota()
        if not is_master:
            return
        if head and self._log.needs_snapshot(head):
            self._compact_at = 0
            self._log.snapshot(state, head)
        if time.monotonic() >= self._compact_at:
            # etcd keeps even deleted values until it is compacted.
            self._etcd.compact(self._etcd.get(self._prefix).header.revision)
            self._compact_at = time.monotonic() + COMPACT_SECONDS
