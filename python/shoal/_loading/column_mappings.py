"""The mapping that a new column gets, where dynamic templates have the first word."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from shoal import _core
from shoal._loading.readers.columns import parents
from shoal._state.cluster_state import Json

_GUESS: Json = {"guessed": True}
_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256} | _GUESS}}
_AS_JSON = {
    **dict.fromkeys(("text", "keyword", "binary"), "string"),
    **dict.fromkeys(("unsigned_long", "big_integer"), "long"),
}
_WIDENING = ("long", "unsigned_long", "big_integer", "double", "date")
_INHERITED = ("type", "format", "guessed")
_SELF_CONTAINED = (*_WIDENING, "integer", "short", "byte", "boolean", "keyword", "ip")


def is_dynamic(mapping: object) -> bool:
    """Whether an object, or a whole mapping, indexes the fields that it lacks."""
    options = mapping if isinstance(mapping, dict) else {}
    return all(str(options.get(key, True)).lower() == "true" for key in ("dynamic", "enabled"))


def new_properties(
    types: Mapping[str, str],
    inherited: Mapping[str, Json],
    mappings: Json,
    known: Mapping[str, Json],
) -> Json:
    """The `properties` that add the columns which `mappings` lacks. `known` are its fields by
    dotted name, and `inherited` the definitions that the columns have in other indices."""
    # The rest of the mapping is left out, since it may need the index's settings.
    only_templates = {"dynamic_templates": mappings.get("dynamic_templates", [])}
    templates = _core.mapping.Mapping(msgspec.json.encode(only_templates), b"{}")
    fields = {name: _column_mapping(name, kind, templates) for name, kind in types.items()}
    fields |= {name: _inherited(name, field, templates) for name, field in inherited.items()}
    properties: Json = {}
    for name, field in fields.items():
        objects = parents(name)
        is_open = is_dynamic(mappings) and all(_is_open(path, known, templates) for path in objects)
        if field and is_open and name not in known:
            place = properties
            for path in objects:
                kind = known.get(path, {}).get("type", "object")
                definition = {"type": kind, "properties": {}}
                place = place.setdefault(path.rpartition(".")[2], definition)["properties"]
            place[name.rpartition(".")[2]] = field
    return properties


def _is_open(path: str, known: Mapping[str, Json], templates: _core.mapping.Mapping) -> bool:
    """False for what has no fields of its own, as a `geo_point` has not, or is up to a template."""
    if path not in known:
        return templates.template_definition(path, "object") is None
    return known[path].get("type", "object") in ("object", "nested") and is_dynamic(known[path])


def _inherited(name: str, field: Json, templates: _core.mapping.Mapping) -> Json | None:
    """Only the type and the format, since other parameters may need the other index's settings."""
    kind: str = field.get("type", "object")
    if templates.template_definition(name, _AS_JSON.get(kind, kind)) is not None:
        return None
    if kind in _SELF_CONTAINED:
        return {key: field[key] for key in _INHERITED if key in field}
    return _TEXT if kind == "text" else None


def _column_mapping(name: str, kind: str, templates: _core.mapping.Mapping) -> Json | None:
    """`None` leaves the column to the template that fits. That will not do for a column with
    fractions, which the index would take for whole numbers if its first cell is one."""
    templated = templates.template_definition(name, _AS_JSON.get(kind, kind))
    if templated is None:
        return _TEXT if kind == "text" else {"type": kind} | (_GUESS if kind in _WIDENING else {})
    return msgspec.json.decode(templated, type=Json) if kind == "double" else None
