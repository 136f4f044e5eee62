"""Counting the matches of a query."""

from __future__ import annotations

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._actions.searchers import PLAIN, Body, SearchOptions, resolve, top_level
from shoal._errors import BadRequest

_KEYS = ("query", "min_score", "terminate_after")


def count(c: Coordinator, expression: str, body: Body, options: SearchOptions = PLAIN) -> bytes:
    """The answer of `_count`: a search that wants no hits."""
    parts = top_level(body, "the count")
    if unknown := [key for key in parts if key not in _KEYS]:
        raise BadRequest(f"a count does not support [{unknown[0]}]", type="parsing_exception")
    searcher, mode, _, _ = resolve(c, expression, options)
    request = msgspec.json.encode({**parts, "size": 0, "track_total_hits": True})
    found = msgspec.json.decode(searcher.answer(request, mode))
    kept = {key: found[key] for key in ("terminated_early", "_shards") if key in found}
    return msgspec.json.encode({"count": found["hits"]["total"]["value"], **kept})
