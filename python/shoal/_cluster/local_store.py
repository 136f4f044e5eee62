"""The state store of a cluster of one: a journal of changes in the data folder."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from shoal._cluster.state import ClusterState
from shoal._cluster.store import Change, Listener
from shoal._node.journal import Journal

_TABLES = tuple(name for name in ClusterState.__struct_fields__ if name not in ("uuid", "version"))
_SLACK = 1 << 20


class _Record(msgspec.Struct):
    """What one change did to each table. A null entry was removed."""

    uuid: str
    version: int
    tables: dict[str, dict[str, Any]]


class LocalStateStore:
    """A change costs the entries that it touches, however many indices there are. The journal is
    rewritten as one record when it has doubled."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._listener: Listener = lambda state: None
        self._journal = Journal(path)
        records = self._journal.read()
        # As in Elasticsearch, transient settings do not outlive a restart.
        self._state = replace(_replay(records), transient_settings={})
        self._rewrite_at = 2 * len(records[0]) + _SLACK

    @staticmethod
    def create(path: Path, uuid: str) -> None:
        LocalStateStore.restore(path, ClusterState(uuid))

    @staticmethod
    def restore(path: Path, state: ClusterState) -> None:
        Journal.create(path, _snapshot(state))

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

    def close(self) -> None:
        with self._lock:
            self._journal.close()

    def _write(self, before: ClusterState, after: ClusterState) -> None:
        if self._journal.size < self._rewrite_at:
            self._journal.append(_difference(before, after))
        else:
            self._journal.rewrite(_snapshot(after))
            self._rewrite_at = 2 * self._journal.size + _SLACK
        self._state = after
        self._listener(after)


def _difference(before: ClusterState, after: ClusterState) -> bytes:
    tables = {}
    for table in _TABLES:
        old, new = getattr(before, table), getattr(after, table)
        if old is not new:
            changed = {name: value for name, value in new.items() if old.get(name) is not value}
            tables[table] = changed | dict.fromkeys(old.keys() - new.keys())
    return msgspec.json.encode(_Record(after.uuid, after.version, tables))


def _snapshot(state: ClusterState) -> bytes:
    return _difference(ClusterState(state.uuid), state)


def _replay(records: Iterable[bytes]) -> ClusterState:
    state: dict[str, Any] = {}
    for data in records:
        record = msgspec.json.decode(data, type=_Record)
        state.update(uuid=record.uuid, version=record.version)
        for table, changes in record.tables.items():
            entries = state.setdefault(table, {})
            for name, value in changes.items():
                if value is None:
                    entries.pop(name, None)
                else:
                    entries[name] = value
    return msgspec.convert(state, ClusterState)
