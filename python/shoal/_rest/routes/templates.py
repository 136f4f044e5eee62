"""Index, component and legacy templates."""

from __future__ import annotations

from shoal._actions.indices import templates
from shoal._coordinator.coordinator import Coordinator
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import MASTER, route
from shoal._state.cluster_state import Json

_KINDS: dict[str, templates.Kind] = {
    "_index_template": "index",
    "_component_template": "component",
    "_template": "legacy",
}
_ONE = [f"/{prefix}/{{name}}" for prefix in _KINDS]
# `cause` is a note for the log. `include_defaults` concerns data streams, which no template has.
_SIMULATION = f"{MASTER} create cause include_defaults"
_READING = f"{MASTER} flat_settings include_defaults"


def _kind(r: Request) -> templates.Kind:
    return _KINDS[r.path.lstrip("/").partition("/")[0]]


@route("PUT POST", *_ONE[:2], params=f"{MASTER} create cause", body=True)
@route("PUT POST", _ONE[2], params=f"{MASTER} create cause order", body=True)
def put(c: Coordinator, r: Request) -> Json:
    r.required_body()
    return templates.put(
        c, _kind(r), r.parts["name"], r.json(), create=r.flag("create"), order=r.integer("order")
    )


@route("GET", *(f"/{prefix}" for prefix in _KINDS), params=_READING)
@route("GET HEAD", *_ONE, params=_READING)
def get(c: Coordinator, r: Request) -> Response:
    name = r.parts.get("name")
    found = templates.get(c, _kind(r), name, flat=r.flag("flat_settings"))
    return answer(found, 404 if name and not any(found.values()) else 200)


@route("DELETE", *_ONE, params=MASTER)
def delete(c: Coordinator, r: Request) -> Json:
    return templates.delete(c, _kind(r), r.parts["name"])


@route("POST", "/_index_template/_simulate[/{name}]", params=_SIMULATION, body=True)
def simulate(c: Coordinator, r: Request) -> Json:
    return templates.simulate(c, r.parts.get("name"), r.json())


@route("POST", "/_index_template/_simulate_index/{name}", params=_SIMULATION, body=True)
def simulate_index(c: Coordinator, r: Request) -> Json:
    return templates.simulate_index(c, r.parts["name"], r.json())
