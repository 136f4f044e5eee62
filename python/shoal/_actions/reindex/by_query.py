"""Deleting or indexing again whatever a query matches.

Each write demands the version that the search saw, so a document changed since is a conflict.
"""

from __future__ import annotations

from typing import Any

from msgspec import field

from shoal._actions import bodies
from shoal._actions.reindex.bulk_by_scroll import Hit, Options, Plan, action_line, bulk_by_scroll
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import REPEATED_STATUSES, BadRequest, OutcomeUnknown, invalid_request
from shoal._state.cluster_state import Json

__all__ = ["Options", "delete_by_query", "refuse_script", "status", "update_by_query"]


class _Request(bodies.Body):
    query: Json | None = None
    slice: Json | None = None
    sort: Any = None
    source: Any = field(default=None, name="_source")
    conflicts: str | None = None
    max_docs: int | None = None
    script: Any = None


def delete_by_query(c: Coordinator, expression: str, body: Json | None, options: Options) -> Json:
    request, search = _parse(body, options)
    if "query" not in search:
        raise invalid_request("give a query; to delete every document, it is match_all")
    plan = Plan(
        "delete/byquery",
        expression,
        search | {"_source": False},
        lambda hit: _unchanged("delete", hit),
        (),
        request.conflicts,
        request.max_docs,
    )
    return bulk_by_scroll(c, plan, options)


def update_by_query(c: Coordinator, expression: str, body: Json | None, options: Options) -> Json:
    request, search = _parse(body, options)
    if request.source is False:
        raise invalid_request("an update writes the _source again, so it cannot be turned off")
    plan = Plan(
        "update/byquery",
        expression,
        search,
        lambda hit: _unchanged("index", hit) + hit.source_line(),
        ("updated",),
        request.conflicts,
        request.max_docs,
    )
    return bulk_by_scroll(c, plan, options)


def status(answer: Json) -> int:
    """The HTTP status of an answer is that of its worst failure. But if anything may have been
    written, it is not one on which a client would run the request again."""
    statuses: list[int] = [failure["status"] for failure in answer.get("failures", ())]
    worst = max(statuses, default=200)
    has_written = any(answer.get(count) for count in ("created", "updated", "deleted"))
    if worst in REPEATED_STATUSES and (has_written or OutcomeUnknown.status in statuses):
        return OutcomeUnknown.status
    return worst


def refuse_script(script: object) -> None:
    if script is not None:
        raise BadRequest("[script] is not supported; an ingest pipeline can change the documents")


def _parse(body: Json | None, options: Options) -> tuple[_Request, Json]:
    request = bodies.parse(body, _Request, "the request")
    refuse_script(request.script)
    if options.query and request.query is not None:
        raise invalid_request("give either [q] or a [query]; to need both, put them in one bool")
    search = {"query": options.query or request.query, "slice": request.slice, "sort": request.sort}
    search["_source"] = request.source
    return request, {name: part for name, part in search.items() if part is not None}


def _unchanged(op: str, hit: Hit) -> bytes:
    return action_line(
        op,
        _index=hit.index,
        _id=hit.id,
        routing=hit.routing,
        if_seq_no=hit.seq_no,
        if_primary_term=hit.primary_term,
    )
