"""What a new index gets from the templates that match its name, and from its own request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from shoal._cluster.patterns import matches_any
from shoal._cluster.settings import Changes, applied
from shoal._cluster.state import ClusterState, Json, Settings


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


def layers_for(state: ClusterState, index: str) -> list[Json]:
    """From the weakest to the strongest. Legacy templates count only if no other matches."""
    if name := index_template_for(state, index):
        return layers_of(state, state.index_templates[name])
    legacy = [t for t in state.legacy_templates.values() if matches_any(t["index_patterns"], index)]
    return sorted(legacy, key=lambda template: template["order"])


def layers_of(state: ClusterState, template: Json) -> list[Json]:
    components = [state.component_templates.get(name) for name in template["composed_of"]]
    return [part.get("template", {}) for part in (*components, template) if part]


def compose(layers: Iterable[Json]) -> Definition:
    """Each layer may have flat `settings`, `mappings` and `aliases`. Later ones win."""
    settings: Settings = {}
    mappings: Json = {}
    aliases: dict[str, Json] = {}
    for layer in layers:
        changes: Changes = layer.get("settings", {})
        settings = applied(settings, changes)
        if given := layer.get("mappings"):
            mappings = _merge_objects(mappings, given) if mappings else given
        aliases |= layer.get("aliases", {})
    return Definition(settings, mappings, aliases)


def _merge_objects(weak: Json, strong: Json) -> Json:
    """Objects are merged, but a field is replaced whole, so that a layer can change its type.
    Whatever is malformed is passed on, for the mapping's own parser to name."""
    merged = weak | strong
    if _both(dict, weak, strong, "properties"):
        dots = merged.get("subobjects") not in (False, "false")
        pairs = [*weak["properties"].items(), *strong["properties"].items()]
        merged["properties"] = _merge_properties(pairs, expand_dots=dots)
    if _both(dict, weak, strong, "_meta"):
        merged["_meta"] = _merge_deeply(weak["_meta"], strong["_meta"])
    if _both(list, weak, strong, "dynamic_templates"):
        templates = weak["dynamic_templates"] + strong["dynamic_templates"]
        named = {tuple(t) if isinstance(t, dict) else repr(t): t for t in templates}
        merged["dynamic_templates"] = list(named.values())
    return merged


def _merge_properties(pairs: list[tuple[str, Any]], *, expand_dots: bool) -> Json:
    merged: Json = {}
    for name, field in pairs:
        if expand_dots and 0 < name.count(".") < 100:
            name, rest = name.split(".", 1)
            field = {"properties": {rest: field}}
        known = merged.get(name)
        merged[name] = _merge_objects(known, field) if known and _objects(known, field) else field
    return merged


def _merge_deeply(weak: Json, strong: Json) -> Json:
    shared = (key for key in strong if _both(dict, weak, strong, key))
    return weak | strong | {key: _merge_deeply(weak[key], strong[key]) for key in shared}


def _both(kind: type, weak: Json, strong: Json, key: str) -> bool:
    return isinstance(weak.get(key), kind) and isinstance(strong.get(key), kind)


def _objects(*fields: object) -> bool:
    return all(isinstance(f, dict) and f.get("type") in (None, "object", "nested") for f in fields)
