"""A change of the cluster state as bytes: the entries that it touched in each table.

An index that is new to the record's reader is stored whole. Of any other the record has an
amendment, so that a new field costs no routing, and a shard that moves costs no mappings:

    {"amends": UUID, "shards": {"3": ROUTING}, "mapping_patches": [PATCH], "mapping_version": 8}

A record names the features that its entries use. A build that lacks one of those, or a table or a
field of the record, refuses it by that name. Applying a record twice does no harm.
"""

from __future__ import annotations

from functools import cache
from typing import Any, get_args

import msgspec
from msgspec import Raw
from msgspec.structs import asdict, fields, replace

from shoal._errors import Damaged, UnsupportedFormat
from shoal._state.cluster_state import (
    ClusterState,
    IndexMetadata,
    Json,
    ShardRouting,
    changed_entries,
)
from shoal._state.mappings import Mappings

_TABLES = tuple(name for name in ClusterState.__struct_fields__ if name not in ("uuid", "version"))
_INDEX_TABLES = ("settings", "aliases")
"""The fields of an index of which an amendment has only the entries that changed."""

_FEATURES = {"guessed_fields": b'"guessed":', "index_amendments": b'"amends":'}
"""Each feature's name, with the key that shows its use."""


class _Record(msgspec.Struct):
    uuid: str
    version: int
    tables: dict[str, Raw]
    """A null entry was removed."""
    requires: list[str] = []


def difference(before: ClusterState, after: ClusterState) -> bytes:
    tables = {}
    for table in _TABLES:
        old = getattr(before, table)
        if changed := changed_entries(old, getattr(after, table)):
            if table == "indices":
                changed = {n: i and _index_entry(old.get(n), i) for n, i in changed.items()}
            tables[table] = msgspec.json.encode(changed)
    requires = [name for name, key in _FEATURES.items() if key in tables.get("indices", b"")]
    encoded = {table: Raw(entries) for table, entries in tables.items()}
    return msgspec.json.encode(_Record(after.uuid, after.version, encoded, requires))


def snapshot(state: ClusterState) -> bytes:
    """The change from an empty state to this one."""
    return difference(ClusterState(state.uuid), state)


def applied(state: ClusterState, change: bytes) -> ClusterState:
    """The state after a change. What that does not touch stays the same object."""
    record = msgspec.json.decode(change, type=_Record)
    if unknown := {*record.requires} - _FEATURES.keys():
        raise _too_new(f"the feature [{min(unknown)}]")
    if unknown := record.tables.keys() - _TABLES:
        raise _too_new(f"the table [{min(unknown)}]")
    tables: Json = {}
    for table, encoded in record.tables.items():
        old = getattr(state, table)
        if table == "indices":
            entries = _decode(encoded, dict[str, dict[str, Raw] | None])
            indices = {n: None if e is None else _index(old.get(n), e) for n, e in entries.items()}
            tables[table] = state.index_table.changed(indices)
        else:
            changed = _decode(encoded, _changes_of(_types(ClusterState)[table]))
            tables[table] = _with_changes(old, changed)
    return replace(state, uuid=record.uuid, version=record.version, **tables)


def sharing(state: ClusterState, earlier: ClusterState) -> ClusterState:
    """A state that was read whole, with the objects of an `earlier` one wherever they are equal.
    Then `is` tells what changed, and no mapping is compiled or stored again without need."""
    indices = {
        name: replace(index, mappings=old.mappings)
        if (old := earlier.indices.get(name)) and old.mappings == index.mappings
        else index
        for name, index in state.indices.items()
    }
    state, tables = replace(state, indices=indices), {}
    for table in _TABLES:
        known, new = getattr(earlier, table), getattr(state, table)
        tables[table] = {k: known[k] if known.get(k) == v else v for k, v in new.items()}
    return replace(state, **tables)


def _index_entry(before: IndexMetadata | None, index: IndexMetadata) -> Json:
    if before is None or before.uuid != index.uuid or len(before.shards) != len(index.shards):
        return asdict(index) | {"mappings": Raw(index.mappings.encoded)}
    entry: Json = {"amends": index.uuid}
    for name, new in asdict(index).items():
        if (old := getattr(before, name)) is new:
            continue
        if name == "mappings":
            if (patches := new.patches_since(old)) is None:
                entry[name] = Raw(new.encoded)
            else:
                entry["mapping_patches"] = list(map(Raw, patches))
        elif name == "shards":
            entry[name] = {number: s for number, s in enumerate(new) if s != old[number]}
        elif name in _INDEX_TABLES:
            entry[name] = {k: new.get(k) for k in old | new if old.get(k) != new.get(k)}
        elif old != new:
            entry[name] = new
    return entry


def _index(before: IndexMetadata | None, entry: dict[str, Raw]) -> IndexMetadata:
    if "amends" not in entry:
        return IndexMetadata(**{name: _field(name, value) for name, value in entry.items()})
    uuid = _decode(entry.pop("amends"), str)
    if before is None or before.uuid != uuid:
        raise Damaged(f"the cluster state changes an index that it lacks, with the uuid [{uuid}]")
    changed: Json = {}
    for name, value in entry.items():
        if name == "mapping_patches":
            changed["mappings"] = before.mappings
            for patch in _decode(value, list[Raw]):
                changed["mappings"] = changed["mappings"].patched(bytes(patch))
        elif name == "shards":
            moved = _decode(value, dict[int, ShardRouting])
            changed[name] = tuple(moved.get(n, shard) for n, shard in enumerate(before.shards))
        elif name in _INDEX_TABLES:
            entries = _decode(value, _changes_of(_types(IndexMetadata)[name]))
            changed[name] = _with_changes(getattr(before, name), entries)
        else:
            changed[name] = _field(name, value)
    return replace(before, **changed)


def _field(name: str, value: Raw) -> Any:
    if name not in _types(IndexMetadata):
        raise _too_new(f"the field [{name}] of an index")
    if name == "mappings":
        return Mappings(bytes(value))
    return _decode(value, _types(IndexMetadata)[name])


def _with_changes(table: Json, changed: Json) -> Json:
    table = table | changed
    for name, value in changed.items():
        if value is None:
            del table[name]
    return table


def _decode(value: Raw, kind: Any) -> Any:
    try:
        return _decoder(kind).decode(value)
    except msgspec.ValidationError as error:
        raise _too_new(f"a form of entry ({error})") from None


_decoder = cache(msgspec.json.Decoder)


@cache
def _types(struct: type[msgspec.Struct]) -> Json:
    return {field.name: field.type for field in fields(struct)}


@cache
def _changes_of(table: Any) -> Any:
    """The type of a table's changed entries, from the type of the table."""
    return dict[str, get_args(table)[1] | None]  # type: ignore[misc]


def _too_new(what: str) -> UnsupportedFormat:
    return UnsupportedFormat(f"the cluster state uses {what} that this shoal lacks: upgrade shoal")
