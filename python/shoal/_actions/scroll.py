"""Scrolls: every hit of one search, a page at a time, from the shards as they were at its start."""

from __future__ import annotations

import threading
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from shoal._actions import keep_alive as life
from shoal._actions.coordinator import Coordinator
from shoal._actions.searchers import SearchOptions, resolve, run, top_level
from shoal._cluster.state import Json
from shoal._core.search import Searcher
from shoal._errors import invalid_request
from shoal._node.contexts import Context, context_missing
from shoal._node.folder import random_id


@dataclass
class _Scroll(Context):
    searcher: Searcher
    body: bytes
    options: SearchOptions
    turning: threading.Lock = field(default_factory=threading.Lock)


def open_scroll(c: Coordinator, expression: str, body: bytes, options: SearchOptions) -> bytes:
    """The first page. Only it has the aggregations."""
    keep_alive = life.seconds(c, options.scroll or "")
    searcher, _, targets, _ = resolve(c, expression, options)
    searcher, id = searcher.frozen(), random_id()
    page = run(searcher, body, options.mode(c.state, scroll_id=id))
    parts = top_level(body, "the search")
    rest = msgspec.json.encode(
        {k: v for k, v in parts.items() if k not in ("aggs", "aggregations")}
    )
    uuids = frozenset(target.index.uuid for target in targets)
    life.keep(c, id, _Scroll(uuids, searcher.shard_count, keep_alive, searcher, rest, options))
    return page


def scroll(
    c: Coordinator, scroll_id: str, keep_alive: str | None = None, *, total_as_int: bool = False
) -> bytes:
    """The next page, which has no hits once all have been given."""
    if not scroll_id:
        raise invalid_request("give the [scroll_id] of the last page")
    c.node.check_open()
    seconds = None if keep_alive is None else life.seconds(c, keep_alive)
    held = c.node.contexts.use(scroll_id, seconds)
    if not isinstance(held, _Scroll):
        raise context_missing(scroll_id)
    mode = replace(held.options, total_as_int=total_as_int).mode(c.state, scroll_id=scroll_id)
    with held.turning:
        return run(held.searcher, held.body, mode)


def clear(c: Coordinator, ids: Collection[str]) -> Json:
    """`_all` stands for every scroll. What is counted as freed is shards."""
    if not ids:
        raise invalid_request("give the [scroll_id] to clear, or _all")
    named = set(ids)
    freed = c.node.contexts.free(
        lambda id, context: isinstance(context, _Scroll) and (id in named or "_all" in named)
    )
    return {"succeeded": True, "num_freed": sum(context.shard_count for context in freed)}
