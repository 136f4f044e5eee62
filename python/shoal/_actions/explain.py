"""Why one document scores as it does for a query."""

from __future__ import annotations

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._actions.searchers import Body, SearchOptions, as_bytes, resolve, top_level
from shoal._actions.targets import read_destination
from shoal._cluster.state import Json
from shoal._errors import invalid_request


def explain(c: Coordinator, name: str, id: str, body: Body, routing: str | None = None) -> Json:
    """The answer has no `explanation` if a search would not see the document at all."""
    if not top_level(body, "the request to explain"):
        raise invalid_request("give the [query] to explain")
    destination = read_destination(c.state, name)
    routing = destination.routing(routing)
    shard = destination.shard(id, routing)
    options = SearchOptions(preference=f"_shards:{shard}", allow_partial=False)
    found = resolve(c, name, options).searcher.explain(id, as_bytes(body))
    answer: Json = {"_index": destination.index.name, "_id": id, "matched": False}
    if found:
        answer |= {"matched": found[0], "explanation": msgspec.json.decode(found[1])}
    return answer
