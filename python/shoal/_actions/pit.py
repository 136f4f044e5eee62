"""Points in time: any number of searches of the shards as they were at one moment."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec

from shoal._actions import bodies
from shoal._actions import keep_alive as life
from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import DEFAULTS
from shoal._actions.searchers import (
    PLAIN,
    SearchOptions,
    as_bytes,
    open_searcher,
    resolve,
    run,
    shards_header,
)
from shoal._cluster.state import Json
from shoal._core.search import Searcher
from shoal._errors import invalid_request
from shoal._node.contexts import Context, context_missing
from shoal._node.folder import random_id


@dataclass
class _PointInTime(Context):
    searcher: Searcher


class _Opening(bodies.Body):
    index_filter: Json | None = None


class _Reference(bodies.Body):
    id: str
    keep_alive: str | None = None


def open_pit(
    c: Coordinator,
    expression: str,
    keep_alive: str | None,
    options: SearchOptions = PLAIN,
    body: Json | None = None,
) -> Json:
    if keep_alive is None:
        raise invalid_request("a point in time needs a [keep_alive]")
    seconds = life.seconds(c, keep_alive)
    searcher, _, targets, _ = resolve(c, expression, options)
    if (query := bodies.parse(body, _Opening, "the point in time").index_filter) is not None:
        possible = searcher.can_match(as_bytes({"query": query}))
        targets = tuple(target for target, kept in zip(targets, possible, strict=True) if kept)
        searcher, _ = open_searcher(c.node, targets, options.allow_partial)
    id, uuids = random_id(), frozenset(target.index.uuid for target in targets)
    life.keep(c, id, _PointInTime(uuids, searcher.shard_count, seconds, searcher.frozen()))
    return {"id": id, "_shards": shards_header(searcher.shard_count)}


def search_pit(
    c: Coordinator, expression: str, pit: msgspec.Raw, body: bytes, options: SearchOptions
) -> bytes:
    """`pit` is that key of the search's body, and `body` the rest."""
    try:
        reference = msgspec.json.decode(pit, type=_Reference)
    except msgspec.DecodeError as error:
        raise bodies.malformed("[pit]", str(error)) from None
    clashes = {
        "an index": expression,
        "[routing]": options.routing,
        "[preference]": options.preference,
        "[scroll]": options.scroll,
        "options for choosing indices": options.indices != DEFAULTS,
    }
    if clash := next((name for name, given in clashes.items() if given), None):
        raise invalid_request(f"a point in time has its shards already, so leave out {clash}")
    c.node.check_open()
    seconds = None if reference.keep_alive is None else life.seconds(c, reference.keep_alive)
    held = c.node.contexts.use(reference.id, seconds)
    if not isinstance(held, _PointInTime):
        raise context_missing(reference.id)
    return run(held.searcher, body, options.mode(c.state, pit_id=reference.id))


def close_pit(c: Coordinator, id: str) -> Json:
    freed = c.node.contexts.free(lambda key, held: key == id and isinstance(held, _PointInTime))
    return {"succeeded": True, "num_freed": sum(held.shard_count for held in freed)}
