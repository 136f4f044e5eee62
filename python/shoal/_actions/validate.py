"""Whether a query would be accepted, without running it."""

from __future__ import annotations

from shoal._actions.coordinator import Coordinator
from shoal._actions.searchers import PLAIN, Body, SearchOptions, as_bytes, resolve
from shoal._cluster.state import Json
from shoal._errors import BadRequest


def validate(
    c: Coordinator,
    expression: str,
    body: Body,
    options: SearchOptions = PLAIN,
    *,
    explain: bool = False,
    rewrite: bool = False,
    all_shards: bool = False,
) -> Json:
    """`explain` and `rewrite` both show the query as analysed and simplified for each index."""
    searcher, _, targets, _ = resolve(c, expression, options)
    try:
        outcomes = searcher.validate(as_bytes(body))
    except BadRequest as error:
        return {"valid": False, "error": error.reason} if explain else {"valid": False}
    explanations: list[Json] = []
    for target, (valid, text) in zip(targets, outcomes, strict=True):
        about = {
            "index": target.index.name,
            "valid": valid,
            "explanation" if valid else "error": text,
        }
        explanations += [about | {"shard": n} for n in target.shards] if all_shards else [about]
    answer = {
        "_shards": {"total": len(explanations), "successful": len(explanations), "failed": 0},
        "valid": all(valid for valid, _ in outcomes),
    }
    return answer | {"explanations": explanations} if explain or rewrite else answer
