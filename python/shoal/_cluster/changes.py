"""A change of the cluster state as bytes: the entries that it touched in each table."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec.structs import replace

from shoal._cluster.state import ClusterState

_TABLES = tuple(name for name in ClusterState.__struct_fields__ if name not in ("uuid", "version"))


class _Record(msgspec.Struct):
    uuid: str
    version: int
    tables: dict[str, dict[str, Any]]
    """A null entry was removed."""


def difference(before: ClusterState, after: ClusterState) -> bytes:
    tables = {}
    for table in _TABLES:
        old, new = getattr(before, table), getattr(after, table)
        if old is not new:
            changed = {name: value for name, value in new.items() if old.get(name) is not value}
            tables[table] = changed | dict.fromkeys(old.keys() - new.keys())
    return msgspec.json.encode(_Record(after.uuid, after.version, tables))


def snapshot(state: ClusterState) -> bytes:
    """The change from an empty state to this one."""
    return difference(ClusterState(state.uuid), state)


def applied(state: ClusterState, change: bytes) -> ClusterState:
    """The state after a change. What that does not touch stays the same object."""
    record = msgspec.json.decode(change, type=_Record)
    kept = {
        table: {name: value for name, value in entries.items() if value is not None}
        for table, entries in record.tables.items()
    }
    typed = msgspec.convert({"uuid": record.uuid, **kept}, ClusterState)
    tables = {}
    for table, entries in record.tables.items():
        tables[table] = getattr(state, table) | getattr(typed, table)
        for name in entries.keys() - kept[table].keys():
            tables[table].pop(name, None)
    return replace(state, uuid=record.uuid, version=record.version, **tables)
