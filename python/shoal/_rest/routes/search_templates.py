"""Search templates, stored or inline."""

from __future__ import annotations

from shoal._actions import scripts
from shoal._actions.coordinator import Coordinator
from shoal._actions.msearch import msearch
from shoal._actions.search import search
from shoal._cluster.state import Json
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer, decode, encode
from shoal._rest.router import MASTER, route
from shoal._rest.search_params import OPTIONS, search_options


@route("PUT POST", "/_scripts/{id}[/{context}]", params=f"{MASTER} context", body=True)
def put(c: Coordinator, r: Request) -> Json:
    context = r.parts.get("context") or r.text("context")
    if context not in (None, "template"):
        raise BadRequest(f"the script context [{context}] is not supported; only template is")
    return scripts.put(c, r.parts["id"], r.json())


@route("GET", "/_scripts/{id}", params=MASTER)
def get(c: Coordinator, r: Request) -> Response:
    found = scripts.get(c, r.parts["id"])
    return answer(found, 200 if found["found"] else 404)


@route("DELETE", "/_scripts/{id}", params=MASTER)
def delete(c: Coordinator, r: Request) -> Json:
    return scripts.delete(c, r.parts["id"])


@route("GET POST", "/_render/template[/{id}]", body=True)
def render(c: Coordinator, r: Request) -> Json:
    stored = {"id": r.parts["id"]} if "id" in r.parts else {}
    return {"template_output": scripts.render(c, r.object() | stored)}


@route("GET POST", "[/{index}]/_search/template", params=f"{OPTIONS} scroll explain", body=True)
def search_(c: Coordinator, r: Request) -> bytes:
    asked = {"explain": True} if r.flag("explain") else {}
    return search(c, r.index, encode(scripts.render(c, r.object() | asked)), search_options(r))


@route("GET POST", "[/{index}]/_msearch/template", params=OPTIONS, body=True)
def msearch_(c: Coordinator, r: Request) -> bytes:
    lines = r.required_body().rstrip().split(b"\n")
    lines[1::2] = [encode(scripts.render(c, decode(line))) for line in lines[1::2]]
    return msearch(c, r.index, b"\n".join(lines) + b"\n", search_options(r))
