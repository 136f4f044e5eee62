"""Scrolls: every hit of one search, a page at a time, from the shards as they were at its start."""

from __future__ import annotations

import threading
from collections.abc import Collection
from functools import partial

import msgspec
from msgspec.structs import replace

from shoal._actions import keep_alive as life
from shoal._actions.coordinator import Coordinator
from shoal._actions.frozen import Frozen, freeze, home, new_id, released
from shoal._actions.searchers import SearchOptions, resolve, top_level
from shoal._cluster.state import Json
from shoal._cluster.wire import remote
from shoal._errors import Error, invalid_request
from shoal._node.contexts import context_missing
from shoal._node.node import Node


class _Scroll(Frozen):
    body: bytes
    options: SearchOptions
    turning: threading.Lock = msgspec.field(default_factory=threading.Lock)


def open_scroll(c: Coordinator, expression: str, body: bytes, options: SearchOptions) -> bytes:
    """The first page. Only it has the aggregations."""
    seconds, id = life.seconds(c, options.scroll or ""), new_id(c)
    searcher, _, targets, _ = resolve(c, expression, options)
    parts = top_level(body, "the search")
    rest = {key: value for key, value in parts.items() if key not in ("aggs", "aggregations")}
    uuids = frozenset(target.index.uuid for target in targets)
    searcher = freeze(searcher, seconds, options.allow_partial)
    held = _Scroll(
        uuids, searcher.shard_count, seconds, searcher, msgspec.json.encode(rest), options
    )
    try:
        page = held.run(body, options.mode(c.state, scroll_id=id))
    except Error:
        held.release()
        raise
    held.keep(c, id)
    return page


def scroll(
    c: Coordinator, scroll_id: str, keep_alive: str | None = None, *, total_as_int: bool = False
) -> bytes:
    """The next page, which has no hits once all have been given."""
    if not scroll_id:
        raise invalid_request("give the [scroll_id] of the last page")
    seconds = None if keep_alive is None else life.seconds(c, keep_alive)
    return c.transport.call(home(c, scroll_id), _next_page, scroll_id, seconds, total_as_int)


def clear(c: Coordinator, ids: Collection[str]) -> Json:
    """`_all` stands for every scroll. What is counted as freed is shards."""
    if not ids:
        raise invalid_request("give the [scroll_id] to clear, or _all")
    nodes = c.nodes if "_all" in ids else {home(c, id) for id in ids}
    outcomes = c.gather([partial(c.transport.call, node, _clear, list(ids)) for node in nodes])
    freed = [count for count in outcomes if not isinstance(count, Error)]
    return {"succeeded": len(freed) == len(outcomes), "num_freed": sum(freed)}


@remote
def _next_page(node: Node, id: str, keep_alive: float | None, total_as_int: bool) -> bytes:
    state, held = Coordinator.of(node).state, node.contexts.use(id, keep_alive)
    if not isinstance(held, _Scroll):
        raise context_missing(id)
    mode = replace(held.options, total_as_int=total_as_int).mode(state, scroll_id=id)
    with held.turning:
        return held.run(held.body, mode)


@remote
def _clear(node: Node, ids: list[str]) -> int:
    named = set(ids)
    freed = node.contexts.free(
        lambda id, context: isinstance(context, _Scroll) and (id in named or "_all" in named)
    )
    return released(freed)
