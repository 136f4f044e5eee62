"""Deleting, updating and copying whatever a query matches."""

from __future__ import annotations

from shoal._actions.admin import task_lookup
from shoal._actions.reindex import by_query
from shoal._actions.reindex.reindex import reindex
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest
from shoal._rest.messages import Request, Response, answer
from shoal._rest.router import route
from shoal._rest.search_params import QUERY, TARGETS, url_query, url_sort
from shoal._state.cluster_state import Json

# `scroll` is a hint: the task holds its snapshot for as long as it runs. `search_type`,
# `stats` and `version` concern scores and hits, which no answer here has.
_SWEEP = (
    "refresh timeout wait_for_active_shards wait_for_completion requests_per_second scroll slices "
    "max_docs"
)
_BY_QUERY = (
    f"{_SWEEP} {TARGETS} {QUERY} conflicts scroll_size sort request_cache search_type stats version"
)


@route("POST", "/{index}/_delete_by_query", params=_BY_QUERY, body=True)
def delete(c: Coordinator, r: Request) -> Response:
    return _outcome(by_query.delete_by_query(c, r.index, _sorted(r), _options(r)))


@route("POST", "/{index}/_update_by_query", params=f"{_BY_QUERY} pipeline", body=True)
def update(c: Coordinator, r: Request) -> Response:
    return _outcome(by_query.update_by_query(c, r.index, _sorted(r), _options(r)))


@route("POST", "/_reindex", params=f"{_SWEEP} require_alias", body=True)
def reindex_(c: Coordinator, r: Request) -> Response:
    r.required_body()
    return _outcome(reindex(c, r.json(), _options(r)))


@route(
    "POST",
    *(
        f"/{name}/{{id}}/_rethrottle"
        for name in ("_delete_by_query", "_update_by_query", "_reindex")
    ),
    params="requests_per_second group_by=nodes",
)
def rethrottle(c: Coordinator, r: Request) -> Json:
    if "requests_per_second" not in r.params:
        raise BadRequest("give the new requests_per_second")
    return task_lookup.rethrottle(c, r.parts["id"], _rate(r))


def _sorted(r: Request) -> Json:
    body = r.object()
    return body | url_sort(r, body)


def _options(r: Request) -> by_query.Options:
    r.seconds("scroll")
    return by_query.Options(
        indices=r.indices_options(),
        query=url_query(r),
        conflicts=r.text("conflicts"),
        max_docs=r.integer("max_docs"),
        scroll_size=r.integer("scroll_size"),
        slices=r.text("slices") or "1",
        requests_per_second=_rate(r),
        refresh=r.flag("refresh"),
        routing=r.text("routing"),
        preference=r.text("preference"),
        pipeline=r.text("pipeline"),
        require_alias=r.flag("require_alias"),
        wait_for_active_shards=r.text("wait_for_active_shards"),
        timeout=r.seconds("timeout"),
        wait_for_completion=r.flag("wait_for_completion", True),
    )


def _rate(r: Request) -> float:
    rate = r.number("requests_per_second")
    if rate is None or rate == -1:
        return -1.0
    if not rate > 0:
        raise BadRequest(f"requests_per_second is above 0, or -1 for no limit, not [{rate}]")
    return rate


def _outcome(done: Json) -> Response:
    return answer(done, by_query.status(done))
