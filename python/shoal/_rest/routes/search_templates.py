"""Search templates, stored or inline."""

from __future__ import annotations

from shoal._actions.search import templates
from shoal._actions.search.msearch import msearch
from shoal._actions.search.search import search
from shoal._coordinator.coordinator import Coordinator
from shoal._core.memory import Reservation
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer, decode, encode
from shoal._rest.router import MASTER, route
from shoal._rest.search_params import OPTIONS, search_options
from shoal._state.cluster_state import Json


@route("PUT POST", "/_scripts/{id}[/{context}]", params=f"{MASTER} context", body=True)
def put(c: Coordinator, r: Request) -> Json:
    context = r.parts.get("context") or r.text("context")
    if context not in (None, "template"):
        raise BadRequest(f"the script context [{context}] is not supported; only template is")
    return templates.put(c, r.parts["id"], r.json())


@route("GET", "/_scripts/{id}", params=MASTER)
def get(c: Coordinator, r: Request) -> Response:
    found = templates.get(c, r.parts["id"])
    return answer(found, 200 if found["found"] else 404)


@route("DELETE", "/_scripts/{id}", params=MASTER)
def delete(c: Coordinator, r: Request) -> Json:
    return templates.delete(c, r.parts["id"])


@route("GET POST", "/_render/template[/{id}]", body=True)
def render(c: Coordinator, r: Request) -> Json:
    stored = {"id": r.parts["id"]} if "id" in r.parts else {}
    return {"template_output": templates.render(c, r.object() | stored)}


@route("GET POST", "[/{index}]/_search/template", params=f"{OPTIONS} scroll explain", body=True)
def search_(c: Coordinator, r: Request) -> bytes:
    asked = {"explain": True} if r.flag("explain") else {}
    return search(c, r.index, encode(templates.render(c, r.object() | asked)), search_options(r))


@route("GET POST", "[/{index}]/_msearch/template", params=OPTIONS, body="lines")
def msearch_(c: Coordinator, r: Request) -> bytes:
    lines = r.required_body().rstrip().split(b"\n")
    with Reservation() as memory:
        for at in range(1, len(lines), 2):
            lines[at] = encode(templates.render(c, decode(lines[at])))
            memory.add(len(lines[at]))
        return msearch(c, r.index, lines, search_options(r))
