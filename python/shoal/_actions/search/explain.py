"""Why one document scores as it does for a query."""

from __future__ import annotations

import msgspec

from shoal._actions.resolve.targets import read_destination
from shoal._actions.search.searchers import Body, SearchOptions, as_bytes, resolve, top_level
from shoal._actions.search.timeouts import timeout_seconds
from shoal._coordinator.coordinator import Coordinator
from shoal._core.cancel import Cancellable
from shoal._errors import invalid_request
from shoal._state.cluster_state import Json


def explain(c: Coordinator, name: str, id: str, body: Body, routing: str | None = None) -> Json:
    """The answer has no `explanation` if a search would not see the document at all."""
    if not top_level(body, "the request to explain"):
        raise invalid_request("give the [query] to explain")
    destination = read_destination(c.state, name)
    routing = destination.routing(routing)
    shard = destination.shard(id, routing)
    options = SearchOptions(preference=f"_shards:{shard}", allow_partial=False)
    body, timeout = as_bytes(body), timeout_seconds(c.state)
    with Cancellable(c.node.id, "indices:data/read/explain", name, body, timeout=timeout):
        found = resolve(c, name, options).searcher.explain(id, body)
    answer: Json = {"_index": destination.index.name, "_id": id, "matched": False}
    if found:
        answer |= {"matched": found.matched, "explanation": msgspec.Raw(found.tree)}
    return answer
