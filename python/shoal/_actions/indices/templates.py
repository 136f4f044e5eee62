"""Index, component and legacy templates, and simulating what they would give an index."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec

from shoal._actions import bodies
from shoal._actions.indices.composition import compose, index_template_for, layers_of
from shoal._actions.indices.new_index import IndexBody, complete
from shoal._actions.indices.schema import Schema, has_analysis
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, NotFound, invalid_request
from shoal._state.cluster_state import ClusterState, Json
from shoal._state.patterns import matches, matches_any, overlap, split_list
from shoal._state.routing import routing_shards
from shoal._state.settings import render

Kind = Literal["index", "component", "legacy"]

_SIMULATED = "simulated template"
_MAX_COMPONENTS = 256


class _Described(bodies.Body):
    version: int | None = None
    meta: Json | None = msgspec.field(default=None, name="_meta")
    deprecated: bool | None = None
    template: IndexBody | None = None


class _IndexTemplate(_Described):
    index_patterns: str | list[str] = msgspec.field(default_factory=list)
    composed_of: list[str] = msgspec.field(default_factory=list)
    ignore_missing_component_templates: list[str] | None = None
    priority: Annotated[int, msgspec.Meta(ge=0)] | None = None
    allow_auto_create: bool | None = None
    data_stream: Any = None


class _LegacyTemplate(IndexBody):
    index_patterns: str | list[str] = msgspec.field(default_factory=list)
    order: int | None = None
    version: int | None = None


def put(
    c: Coordinator,
    kind: Kind,
    name: str,
    body: Json | None,
    *,
    create: bool = False,
    order: int | None = None,
) -> Json:
    if not name or name != name.lower() or name.startswith("_") or set(name) & set(" ,#*"):
        raise _invalid(
            name, "a name is in lower case, without a leading _ and without , # * or space"
        )
    template = _parse(kind, name, body, order)

    def change(state: ClusterState) -> ClusterState:
        if create and name in _table(state, kind):
            raise BadRequest(f"the {kind} template [{name}] exists already, and create is set")
        return _with_template(state, kind, name, template)

    c.update(change)
    return {"acknowledged": True}


def get(c: Coordinator, kind: Kind, name: str | None = None, *, flat: bool = False) -> Json:
    """Legacy templates that are missing give an empty answer, where the others raise."""
    table = _table(c.state, kind)
    found = [key for key in sorted(table) if matches_any(split_list(name or "*"), key)]
    if kind == "legacy":
        return {key: _rendered(table[key], flat=flat) for key in found}
    if name and "*" not in name and not found:
        raise NotFound(f"there is no {kind} template [{name}]")
    listed = []
    for key in found:
        template = dict(table[key])
        if "template" in template:
            template["template"] = _rendered(template["template"], flat=flat)
        listed.append({"name": key, f"{kind}_template": template})
    return {f"{kind}_templates": listed}


def delete(c: Coordinator, kind: Kind, name: str) -> Json:
    def change(state: ClusterState) -> ClusterState:
        doomed: set[str] = set()
        for pattern in split_list(name):
            found = {key for key in _table(state, kind) if matches(pattern, key)}
            if not found and pattern != "*":
                missing = "resource_not_found" if kind == "component" else "index_template_missing"
                raise NotFound(
                    f"there is no {kind} template [{pattern}]", type=f"{missing}_exception"
                )
            doomed |= found
        if kind == "component":
            for user, template in state.index_templates.items():
                if used := doomed & _required_components(template):
                    raise BadRequest(
                        f"the component template [{min(used)}] is in use by the template [{user}]"
                    )
        return state.without_entries(f"{kind}_templates", *doomed) if doomed else state

    c.update(change)
    return {"acknowledged": True}


def simulate(c: Coordinator, name: str | None, body: Json | None) -> Json:
    """What a stored template gives, or the one in `body` if it were stored under `name`."""
    state = c.state
    if body:
        name = name or _SIMULATED
        state = _with_template(state, "index", name, _parse("index", name, body))
    if not name:
        raise invalid_request("name a template to simulate, or give one in the body")
    if name not in state.index_templates:
        raise BadRequest(f"there is no index template [{name}] to simulate")
    return _simulation(state, name, "simulated-index")


def simulate_index(c: Coordinator, index: str, body: Json | None) -> Json:
    """What an index of this name would get, were the template in `body` stored too."""
    state = c.state
    if body:
        state = _with_template(state, "index", _SIMULATED, _parse("index", _SIMULATED, body))
    name = index_template_for(state, index)
    return _simulation(state, name, index) if name else {}


def _parse(kind: Kind, name: str, body: Json | None, order: int | None = None) -> Json:
    """The form that the state keeps: as the API shows it, but with flat settings."""
    what = f"the {kind} template [{name}]"
    if kind == "legacy":
        legacy = bodies.parse(body, _LegacyTemplate, what)
        return {
            "order": (order or 0) if legacy.order is None else legacy.order,
            **({} if legacy.version is None else {"version": legacy.version}),
            "index_patterns": _patterns(name, legacy.index_patterns),
            **({"settings": {}, "mappings": {}, "aliases": {}} | legacy.layer()),
        }
    given = bodies.parse(body, _IndexTemplate if kind == "index" else _Described, what)
    template: Json = msgspec.to_builtins(given)
    if given.template:
        template["template"] = given.template.layer()
    elif kind == "component":
        raise bodies.malformed(what, "it has no [template]")
    if isinstance(given, _IndexTemplate):
        if given.data_stream is not None:
            raise BadRequest("[data_stream] is not supported; write to an alias and roll it over")
        if len({*given.composed_of}) > _MAX_COMPONENTS:
            raise _invalid(name, f"[composed_of] takes {_MAX_COMPONENTS} components at most")
        patterns = _patterns(name, given.index_patterns)
        template |= {"index_patterns": patterns, "composed_of": given.composed_of}
    return template


def _patterns(name: str, given: str | list[str]) -> list[str]:
    patterns = bodies.as_list(given)
    if not patterns:
        raise invalid_request(f"the template [{name}] needs index_patterns")
    for pattern in patterns:
        if pattern.startswith("_") or set(pattern) & set(' ,#:"<>|?/\\'):
            raise _invalid(name, f"no index can have a name like [{pattern}]")
    return patterns


def _with_template(state: ClusterState, kind: Kind, name: str, template: Json) -> ClusterState:
    """Refuses a template now rather than the first write that needs it."""
    state = state.with_entry(f"{kind}_templates", name, template)
    if kind == "legacy":
        _check_layers([template], new=True)
    elif kind == "component":
        users = [t for t in state.index_templates.values() if name in t["composed_of"]]
        # Alone, its mappings may lack analyzers that another component brings.
        for user in users:
            _check_layers(layers_of(state, user), new=True)
    else:
        if missing := _required_components(template) - state.component_templates.keys():
            raise _invalid(name, f"there is no component template [{min(missing)}]")
        for other in _overlapping(state.index_templates, template):
            rival = state.index_templates[other]
            if other != name and rival.get("priority", 0) == template.get("priority", 0):
                raise BadRequest(
                    f"the templates [{name}] and [{other}] match the same indices "
                    "at the same priority; give one of them a higher one"
                )
        _check_layers(layers_of(state, template), new=True)
    return state


def _check_layers(layers: list[Json], *, new: bool = False) -> Schema:
    definition = compose(layers)
    settings = complete(definition.settings)
    routing_shards(settings)
    return Schema("", settings, definition.mappings, new_analysis=new and has_analysis(settings))


def _simulation(state: ClusterState, name: str, index: str) -> Json:
    template = state.index_templates[name]
    layers = layers_of(state, template)
    definition = compose(layers)
    others = {key: other for key, other in state.index_templates.items() if key != name}
    return {
        "template": {
            "settings": render(definition.settings, flat=False),
            "mappings": _check_layers(layers).mappings.decode(),
            "aliases": {k.replace("{index}", index): v for k, v in definition.aliases.items()},
        },
        "overlapping": [
            {"name": key, "index_patterns": table[key]["index_patterns"]}
            for table in (state.legacy_templates, others)
            for key in _overlapping(table, template)
        ],
    }


def _overlapping(table: dict[str, Json], template: Json) -> list[str]:
    return [
        name
        for name, other in sorted(table.items())
        if any(overlap(a, b) for a in template["index_patterns"] for b in other["index_patterns"])
    ]


def _required_components(template: Json) -> set[str]:
    return set(template["composed_of"]) - set(
        template.get("ignore_missing_component_templates", ())
    )


def _rendered(layer: Json, *, flat: bool) -> Json:
    return (
        layer | {"settings": render(layer["settings"], flat=flat)} if "settings" in layer else layer
    )


def _table(state: ClusterState, kind: Kind) -> dict[str, Json]:
    table: dict[str, Json] = getattr(state, f"{kind}_templates")
    return table


def _invalid(name: str, why: str) -> BadRequest:
    return BadRequest(
        f"the template [{name}] cannot be stored: {why}", type="invalid_index_template_exception"
    )
