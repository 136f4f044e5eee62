"""Merging a partial document into the latest version of one."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from shoal._actions import indices
from shoal._actions.coordinator import Coordinator
from shoal._actions.source_filter import SourceFilter
from shoal._actions.visibility import Refresh
from shoal._actions.write import Write, Written, check, write_to
from shoal._errors import invalid_request


class Update(msgspec.Struct, frozen=True):
    index: str
    id: str
    body: bytes
    """The body of `POST /index/_update/id`."""
    routing: str | None = None
    if_seq_no: int | None = None
    if_primary_term: int | None = None
    retry_on_conflict: int = 0
    """Never needed, since a shard reads, merges and writes in one step."""
    refresh: Refresh = "false"
    source: SourceFilter | None = None
    require_alias: bool = False
    wait_for_active_shards: str | None = None
    timeout: float | None = None


class _Asked(msgspec.Struct):
    source: Any = msgspec.field(default=None, name="_source")


def update(c: Coordinator, request: Update) -> Written:
    if request.retry_on_conflict < 0:
        raise invalid_request("retry_on_conflict cannot be negative")
    if request.retry_on_conflict and request.if_seq_no is not None:
        raise invalid_request("an update with if_seq_no cannot have retry_on_conflict")
    write = Write(
        request.index,
        "update",
        request.id,
        request.body,
        request.routing,
        if_seq_no=request.if_seq_no,
        if_primary_term=request.if_primary_term,
        refresh=request.refresh,
        wait_for_active_shards=request.wait_for_active_shards,
        timeout=request.timeout,
    )
    check(write)
    wanted = _source_asked_in(request.body) or request.source
    place = indices.destination(c, request.index, require_alias=request.require_alias)
    if place.has_pipeline:
        from shoal._actions import ingest

        given = ingest.Incoming(request.index, request.id, request.routing, request.body)
        write = replace(write, source=ingest.process_upsert(c.state, given, None))
    done = write_to(c, place, write)
    return replace(done, source=wanted.apply(done.source) if wanted else None)


def _source_asked_in(body: bytes) -> SourceFilter | None:
    option = None
    if b'"_source"' in body:
        # The shard reads the whole body, and says what is wrong with it.
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            option = msgspec.json.decode(body, type=_Asked).source
    return None if option is None else SourceFilter.parse(option)
