"""What a new index gets from the templates that match its name, and from its own request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from shoal._state.cluster_state import ClusterState, Json, Settings
from shoal._state.patterns import matches_any
from shoal._state.settings import Changes, applied

_OF_ANY_TYPE = ("fields", "copy_to", "meta", "index", "store")
_OF_ANY_NUMBER = (*_OF_ANY_TYPE, "coerce", "doc_values", "ignore_malformed", "null_value")
_NUMBERS = ("long", "integer", "short", "byte", "double", "float", "half_float", "scaled_float")


class Definition(Struct, frozen=True):
    settings: Settings
    mappings: Json
    aliases: dict[str, Json]


def index_template_for(state: ClusterState, index: str) -> str | None:
    """The name of the matching composable template of the highest priority."""
    matching = [
        (-template.get("priority", 0), name)
        for name, template in state.index_templates.items()
        if matches_any(template["index_patterns"], index)
    ]
    return min(matching)[1] if matching else None


def definition_for(state: ClusterState, index: str, request: Json) -> Definition:
    """Legacy templates count only if no other matches."""
    if name := index_template_for(state, index):
        return compose([*layers_of(state, state.index_templates[name]), request])
    legacy = [t for t in state.legacy_templates.values() if matches_any(t["index_patterns"], index)]
    return compose([*sorted(legacy, key=lambda template: template["order"]), request], legacy=True)


def layers_of(state: ClusterState, template: Json) -> list[Json]:
    """Of a component that is listed again, the first place orders its dynamic templates and the
    last decides what it overrides. The places between change nothing, and are left out."""
    names = template["composed_of"]
    last = {name: at for at, name in enumerate(names)}
    first = {name: at for at, name in reversed(list(enumerate(names)))}
    places = sorted({*first.values(), *last.values()})
    components = [state.component_templates.get(names[at]) for at in places]
    return [part.get("template", {}) for part in (*components, template) if part]


def compose(layers: Iterable[Json], *, legacy: bool = False) -> Definition:
    """Each layer may have flat `settings`, `mappings` and `aliases`. Later ones win."""
    settings: Settings = {}
    mappings: Json = {}
    aliases: dict[str, Json] = {}
    for layer in layers:
        changes: Changes = layer.get("settings", {})
        settings = applied(settings, changes)
        if given := layer.get("mappings"):
            mappings = _merge_objects(mappings, given, legacy) if mappings else given
        aliases |= layer.get("aliases", {})
    return Definition(settings, mappings, aliases)


def _merge_objects(weak: Json, strong: Json, legacy: bool) -> Json:
    """Objects are merged. A field is replaced whole, but in legacy templates merged key by key.
    Whatever is malformed is passed on, for the mapping's own parser to name."""
    merged = _merge_legacy(weak, strong) if legacy else weak | strong
    if _both(dict, weak, strong, "properties"):
        dots = merged.get("subobjects") not in (False, "false")
        pairs = [*weak["properties"].items(), *strong["properties"].items()]
        merged["properties"] = _merge_properties(pairs, legacy, expand_dots=dots)
    if legacy:
        return merged
    if _both(dict, weak, strong, "_meta"):
        merged["_meta"] = _merge_deeply(weak["_meta"], strong["_meta"])
    if _both(list, weak, strong, "dynamic_templates"):
        templates = weak["dynamic_templates"] + strong["dynamic_templates"]
        named = {tuple(t) if isinstance(t, dict) else repr(t): t for t in templates}
        merged["dynamic_templates"] = list(named.values())
    return merged


def _merge_properties(pairs: list[tuple[str, Any]], legacy: bool, *, expand_dots: bool) -> Json:
    merged: Json = {}
    for name, field in pairs:
        if expand_dots and 0 < name.count(".") < 100:
            name, rest = name.split(".", 1)
            field = {"properties": {rest: field}}
        known = merged.get(name)
        if known and _objects(known, field):
            field = _merge_objects(known, field, legacy)
        elif legacy and isinstance(known, dict) and isinstance(field, dict):
            field = _merge_legacy_fields(known, field)
        merged[name] = field
    return merged


def _merge_legacy_fields(weak: Json, strong: Json) -> Json:
    """A layer that changes a field's type drops the parameters that belong to the old one."""
    if "properties" in strong or strong.get("type") in ("object", "nested", "alias"):
        return strong
    old, new = weak.get("type"), strong.get("type", weak.get("type"))
    if old != new:
        kept = _OF_ANY_NUMBER if old in _NUMBERS and new in _NUMBERS else _OF_ANY_TYPE
        weak = {key: value for key, value in weak.items() if key in kept}
    merged = _merge_legacy(weak, strong)
    if _both(dict, weak, strong, "fields"):
        pairs = [*weak["fields"].items(), *strong["fields"].items()]
        merged["fields"] = _merge_properties(pairs, legacy=True, expand_dots=False)
    return merged


def _merge_legacy(weak: Json, strong: Json) -> Json:
    """Lists are joined. The stronger layer's dynamic templates come first, and so win."""
    merged = weak | strong
    for key in strong:
        if _both(dict, weak, strong, key):
            merged[key] = _merge_legacy(weak[key], strong[key])
        elif _both(list, weak, strong, key):
            if key == "dynamic_templates":
                merged[key] = _merge_legacy_templates(weak[key], strong[key])
            else:
                merged[key] = weak[key] + [item for item in strong[key] if item not in weak[key]]
    return merged


def _merge_legacy_templates(weak: list[Any], strong: list[Any]) -> list[Any]:
    """Each dynamic template is an object with one key, its name."""
    rules: dict[str, Json] = {}
    for template in strong + weak:
        if not isinstance(template, dict) or [type(rule) for rule in template.values()] != [dict]:
            return strong + weak
        [(name, rule)] = template.items()
        stronger = rules.get(name, {})
        rules[name] = rule | stronger
        if _both(dict, rule, stronger, "mapping"):
            rules[name]["mapping"] = _merge_legacy_fields(rule["mapping"], stronger["mapping"])
    return [{name: rule} for name, rule in rules.items()]


def _merge_deeply(weak: Json, strong: Json) -> Json:
    shared = (key for key in strong if _both(dict, weak, strong, key))
    return weak | strong | {key: _merge_deeply(weak[key], strong[key]) for key in shared}


def _both(kind: type, weak: Json, strong: Json, key: str) -> bool:
    return isinstance(weak.get(key), kind) and isinstance(strong.get(key), kind)


def _objects(*fields: object) -> bool:
    return all(isinstance(f, dict) and f.get("type") in (None, "object", "nested") for f in fields)
