"""Searching, counting, paging and asking why."""

from __future__ import annotations

from shoal._actions import bodies
from shoal._actions.documents.get import Get, get
from shoal._actions.search.contexts import pit, scroll
from shoal._actions.search.count import count
from shoal._actions.search.explain import explain
from shoal._actions.search.field_caps import field_caps
from shoal._actions.search.msearch import msearch
from shoal._actions.search.search import search
from shoal._actions.search.validate import validate
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, invalid_request
from shoal._rest.messages import Request, Response, answer, encode
from shoal._rest.router import INDICES, route
from shoal._rest.routes.documents import SOURCE, source_filter
from shoal._rest.search_params import (
    BODY,
    OPTIONS,
    QUERY,
    TARGETS,
    search_body,
    search_options,
    with_query,
)
from shoal._state.cluster_state import Json
from shoal._state.patterns import split_list


class _Scroll(bodies.Body):
    scroll_id: str | None = None
    scroll: str | None = None


class _Scrolls(bodies.Body):
    scroll_id: str | list[str] | None = None


class _PointInTime(bodies.Body):
    id: str


@route(
    "GET POST",
    "[/{index}]/_search",
    params=f"{OPTIONS} {BODY} scroll force_synthetic_source=false",
    body=True,
)
def search_(c: Coordinator, r: Request) -> bytes:
    if "scroll" in r.params and r.flag("request_cache"):
        raise invalid_request("the pages of a scroll are not cached: leave out [request_cache]")
    return search(c, r.index, search_body(r), search_options(r))


@route("GET POST", "[/{index}]/_msearch", params=OPTIONS, body="lines")
def msearch_(c: Coordinator, r: Request) -> bytes:
    data = r.required_body()
    if not data.endswith(b"\n") and data.strip():
        raise BadRequest("a multi-search must end with a newline")
    return msearch(c, r.index, data.rstrip().split(b"\n"), search_options(r))


@route(
    "GET POST",
    "[/{index}]/_count",
    params=f"{TARGETS} {QUERY} min_score terminate_after stats",
    body=True,
)
def count_(c: Coordinator, r: Request) -> bytes:
    limits = {"min_score": r.number("min_score"), "terminate_after": r.integer("terminate_after")}
    body = with_query(r) | {name: limit for name, limit in limits.items() if limit is not None}
    return count(c, r.index, encode(body), search_options(r))


@route(
    "GET POST",
    "/_search/scroll[/{id}]",
    params="scroll scroll_id rest_total_hits_as_int",
    body=True,
)
def scroll_(c: Coordinator, r: Request) -> bytes:
    given = bodies.parse(r.json(), _Scroll, "the scroll request")
    id = given.scroll_id or r.parts.get("id") or r.text("scroll_id")
    if not id:
        raise invalid_request("give the scroll_id")
    keep_alive = given.scroll or r.text("scroll")
    return scroll.scroll(c, id, keep_alive, total_as_int=r.flag("rest_total_hits_as_int"))


@route("DELETE", "/_search/scroll[/{id}]", params="scroll_id", body=True)
def clear_scroll(c: Coordinator, r: Request) -> Response:
    given = bodies.parse(r.json(), _Scrolls, "the scrolls to clear").scroll_id
    ids = split_list(given or r.parts.get("id") or r.text("scroll_id") or "")
    if not ids:
        raise invalid_request("give a scroll_id, or _all")
    done = scroll.clear(c, ids)
    return answer(done, 200 if done["num_freed"] or ids == ["_all"] else 404)


@route(
    "POST",
    "/{index}/_pit",
    params=f"{TARGETS} keep_alive allow_partial_search_results max_concurrent_shard_requests",
    body=True,
)
def open_point_in_time(c: Coordinator, r: Request) -> Json:
    keep_alive = r.text("keep_alive")
    if not keep_alive:
        raise invalid_request("a point in time needs keep_alive")
    return pit.open_pit(c, r.index, keep_alive, search_options(r), r.json())


@route("DELETE", "/_pit", body=True)
def close_point_in_time(c: Coordinator, r: Request) -> Response:
    done = pit.close_pit(c, bodies.parse(r.json(), _PointInTime, "the point in time").id)
    return answer(done, 200 if done["num_freed"] else 404)


@route(
    "GET POST",
    "/{index}/_explain/{id}",
    params=f"{QUERY} {SOURCE} routing preference stored_fields",
    body=True,
)
def explain_(c: Coordinator, r: Request) -> Response:
    id, routing = r.parts["id"], r.text("routing")
    explained = explain(c, r.index, id, with_query(r), routing)
    if "explanation" not in explained:
        return answer(explained, 404)
    source, stored = source_filter(r), r.names("stored_fields")
    if source or stored:
        fields = tuple(stored) if stored else None
        got = get(c, Get(r.index, id, routing, False, source, fields)).to_json()
        explained["get"] = {k: v for k, v in got.items() if k not in ("_index", "_id", "_version")}
    return answer(explained)


@route(
    "GET POST",
    "[/{index}]/_validate/query",
    params=f"{INDICES} {QUERY} routing explain rewrite all_shards",
    body=True,
)
def validate_(c: Coordinator, r: Request) -> Json:
    return validate(
        c,
        r.index,
        with_query(r),
        search_options(r),
        explain=r.flag("explain"),
        rewrite=r.flag("rewrite"),
        all_shards=r.flag("all_shards"),
    )


@route(
    "GET POST",
    "[/{index}]/_field_caps",
    params=f"{INDICES} fields include_unmapped types filters include_empty_fields=true",
    body=True,
)
def field_caps_(c: Coordinator, r: Request) -> Json:
    return field_caps(
        c,
        r.index,
        r.names("fields") or [],
        r.json(),
        r.indices_options(),
        include_unmapped=r.flag("include_unmapped"),
        types=r.names("types") or (),
        filters=r.names("filters") or (),
    )
