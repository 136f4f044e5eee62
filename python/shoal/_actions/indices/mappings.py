"""Reading and changing mappings, by request or because a document has new fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.indices.schema import shown
from shoal._actions.resolve.expressions import (
    DEFAULTS,
    IndicesOptions,
    find,
    index_not_found,
    resolve,
)
from shoal._actions.resolve.targets import write_index
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, Error, invalid_request
from shoal._state.blocks import check_access
from shoal._state.cluster_state import ClusterState, IndexMetadata, Json
from shoal._state.patterns import matches_any, split_list
from shoal._state.specs import native_settings

_SCALAR_DEFAULTS: Json = {"index": True, "store": False, "doc_values": True}
_DEFAULTS: dict[str, Json] = {
    "text": {
        "index": True,
        "store": False,
        "analyzer": "default",
        "index_options": "positions",
        "norms": True,
        "position_increment_gap": 100,
    },
    "keyword": _SCALAR_DEFAULTS | {"index_options": "docs", "norms": False},
    "date": _SCALAR_DEFAULTS | {"format": "strict_date_optional_time||epoch_millis"},
    "binary": {"store": False, "doc_values": False},
    "alias": {},
}


def get(
    c: Coordinator,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    *,
    include_guessed: bool = False,
) -> Json:
    return {
        index.name: {
            "mappings": index.mappings.decode() if include_guessed else shown(index.mappings)
        }
        for index in _readable(c, expression, options)
    }


def get_field(
    c: Coordinator,
    expression: str,
    fields: str | Iterable[str],
    options: IndicesOptions = DEFAULTS,
    *,
    include_defaults: bool = False,
) -> Json:
    patterns = split_list(fields)

    def described(name: str, field: Json) -> Json:
        if include_defaults:
            field = _DEFAULTS.get(field["type"], _SCALAR_DEFAULTS) | field
        return {"full_name": name, "mapping": {name.rpartition(".")[2]: field}}

    return {
        index.name: {
            "mappings": {
                name: described(name, field)
                for name, field in _leaves(shown(index.mappings).get("properties", {}))
                if matches_any(patterns, name)
            }
        }
        for index in _readable(c, expression, options)
    }


def put(
    c: Coordinator,
    expression: str,
    body: Json | None,
    options: IndicesOptions = DEFAULTS,
    *,
    write_index_only: bool = False,
) -> Json:
    """Changes all of the indices or none."""
    if body is None:
        raise invalid_request("give the mapping to add")
    if "_doc" in bodies.parse(body, Json, "the mapping"):
        raise BadRequest("mappings have no types: take [_doc] out and give what it holds")
    update = msgspec.json.encode(body)

    def change(state: ClusterState) -> ClusterState:
        found = find(state, expression, options, expand="open,closed", closed="allow")
        if not found and not (options.allow_no_indices or options.ignore_unavailable):
            raise index_not_found(state, expression or "_all")
        chosen = (
            write_index(state, match.alias) if match.alias and write_index_only else match.index
            for match in found
        )
        changed = []
        for index in {index.name: index for index in chosen}.values():
            check_access(index, "write_metadata")
            if (merged := _merged(index, update)) is not index:
                changed.append(merged)
        return state.with_indices(*changed) if changed else state

    c.update(change)
    return {"acknowledged": True}


def add_fields(c: Coordinator, seen: IndexMetadata, update: bytes) -> IndexMetadata:
    """Commits what a document needs, and returns the index to write it to again.

    If the mapping has changed since `seen`, a clash is no refusal: another writer has mapped the
    same field first, and the document may yet fit that.
    """

    def change(state: ClusterState) -> ClusterState:
        index = _latest(state, seen)
        overtaken = index.mapping_version != seen.mapping_version
        try:
            merged = _merged(index, update)
        except BadRequest:
            if overtaken:
                return state
            raise
        if merged is index and not overtaken:
            raise Error(f"a shard of [{index.name}] asks for fields that the mapping has already")
        return state if merged is index else state.with_indices(merged)

    return _latest(c.update(change), seen)


def _latest(state: ClusterState, seen: IndexMetadata) -> IndexMetadata:
    index = state.indices.get(seen.name)
    if index is None or index.uuid != seen.uuid:
        raise index_not_found(state, seen.name, ": it was deleted during the write")
    return index


def _merged(index: IndexMetadata, update: bytes) -> IndexMetadata:
    mappings = index.mappings.merged(update, native_settings(index.settings))
    if mappings is index.mappings:
        return index
    return replace(index, mappings=mappings, mapping_version=index.mapping_version + 1)


def _readable(c: Coordinator, expression: str, options: IndicesOptions) -> list[IndexMetadata]:
    indices = resolve(c.state, expression, options, expand="open,closed", closed="allow")
    for index in indices:
        check_access(index, "read_metadata")
    return indices


def _leaves(properties: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    for name, field in properties.items():
        if field.get("type", "object") not in ("object", "nested"):
            yield prefix + name, field
        yield from _leaves(field.get("properties") or field.get("fields", {}), f"{prefix}{name}.")
