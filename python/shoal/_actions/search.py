"""Searching: each shard ranks its own hits, the lists are merged, and the winners are fetched."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter

import msgspec

from shoal._actions import slow_log
from shoal._actions.coordinator import Coordinator
from shoal._actions.pit import search_pit
from shoal._actions.scroll import open_scroll
from shoal._actions.searchers import (
    PLAIN,
    Body,
    SearchOptions,
    as_bytes,
    resolve,
    run,
    top_level,
)
from shoal._actions.spread import Spread, merged


def search(c: Coordinator, expression: str, body: Body, options: SearchOptions = PLAIN) -> bytes:
    """The answer of `_search`, which may open a scroll or use a point in time."""
    body = as_bytes(body)
    if b'"pit"' in body and (pit := (parts := top_level(body, "the search")).pop("pit", None)):
        return search_pit(c, expression, pit, msgspec.json.encode(parts), options)
    if options.scroll is not None:
        return open_scroll(c, expression, body, options)
    searcher, mode, _, slow = resolve(c, expression, options)
    began = perf_counter()
    answer = run(searcher, body, mode)
    if slow:
        slow_log.note(slow, began, body)
    return answer


def search_brief(
    c: Coordinator, expression: str, body: bytes, options: SearchOptions
) -> tuple[int | None, float | None, list[str], list[float | None], list[str]]:
    """With nothing fetched: the total, the best score, and the hits' ids, scores and indices."""
    searcher, mode, _, slow = resolve(c, expression, options)
    began = perf_counter()
    if searcher.shard_count < 2 or isinstance(searcher, Spread):
        found = searcher.brief(body, mode)
    else:
        ranked = searcher.query(body, mode)
        found = ranked.brief(merged(ranked))
    if slow:
        slow_log.note(slow, began, body)
    return found


def search_many(
    c: Coordinator, expression: str, bodies: Sequence[bytes], options: SearchOptions = PLAIN
) -> tuple[list[str], list[float], list[int]]:
    """The ids and the scores of all the searches, end to end, and how many each found."""
    searcher, mode, _, _ = resolve(c, expression, options)
    return searcher.many(bodies, mode)


def values(
    c: Coordinator, expression: str, field: str, body: Body, options: SearchOptions = PLAIN
) -> bytes:
    """An integer field's values among the matches, as a portable 64-bit roaring bitmap."""
    return resolve(c, expression, options).searcher.values(field, as_bytes(body))
