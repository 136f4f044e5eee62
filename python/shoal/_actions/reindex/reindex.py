"""Copying what a query matches into another index of this cluster."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from shoal._actions import bodies
from shoal._actions.reindex.bulk_by_scroll import Hit, Options, Plan, action_line, bulk_by_scroll
from shoal._actions.reindex.by_query import refuse_script
from shoal._actions.resolve.expressions import resolve
from shoal._actions.resolve.targets import write_destination
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, invalid_request
from shoal._state.cluster_state import Json


class _Source(bodies.Body):
    index: str | list[str]
    query: Json | None = None
    size: int | None = None
    slice: Json | None = None
    sort: Any = None
    source: Any = field(default=None, name="_source")
    remote: Any = None


class _Destination(bodies.Body):
    index: str
    op_type: Literal["index", "create"] = "index"
    version_type: Literal["internal", "external", "external_gt", "external_gte"] = "internal"
    routing: str = "keep"
    pipeline: str | None = None

    def item_for(self, hit: Hit) -> bytes:
        external = self.version_type != "internal"
        line = action_line(
            self.op_type,
            _index=self.index,
            _id=hit.id,
            routing={"keep": hit.routing, "discard": None}.get(self.routing, self.routing[1:]),
            version=hit.version if external else None,
            version_type=self.version_type if external else None,
        )
        return line + hit.source_line()


class _Request(bodies.Body):
    source: _Source
    dest: _Destination
    conflicts: str | None = None
    max_docs: int | None = None
    script: Any = None


def reindex(c: Coordinator, body: Json | None, options: Options) -> Json:
    request = bodies.parse(body, _Request, "the reindex request")
    source, dest = request.source, request.dest
    refuse_script(request.script)
    if source.remote is not None:
        raise BadRequest("[remote] is not supported: shoal never contacts another host")
    if source.source is False:
        raise invalid_request("a reindex copies the _source, so it cannot be turned off")
    if dest.routing not in ("keep", "discard") and not dest.routing.startswith("="):
        raise invalid_request(f"dest.routing is keep, discard or =VALUE, not [{dest.routing}]")
    if not (expression := ",".join(bodies.as_list(source.index))):
        raise invalid_request("name the index to copy, under source.index")
    read = {index.name for index in resolve(c.state, expression, options.indices)}
    if (place := write_destination(c.state, dest.index)) and place.index.name in read:
        raise invalid_request(f"a reindex cannot write to [{place.index.name}], which it reads")
    parts = {"query": source.query, "size": source.size, "slice": source.slice}
    parts |= {"sort": source.sort, "_source": source.source}
    plan = Plan(
        "reindex",
        expression,
        {name: part for name, part in parts.items() if part is not None},
        dest.item_for,
        ("created", "updated"),
        request.conflicts,
        request.max_docs,
    )
    return bulk_by_scroll(c, plan, replace(options, pipeline=dest.pipeline))
