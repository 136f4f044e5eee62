"""Showing the tokens that an analyzer makes of a text."""

from __future__ import annotations

from shoal._actions import bodies
from shoal._actions.indices.schema import Schema
from shoal._actions.resolve.targets import read_destination
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest
from shoal._state.cluster_state import Json


def analyze(c: Coordinator, index: str | None, body: Json | None) -> Json:
    """Without an index there are only the built-in parts, and those that the body defines."""
    request = bodies.parse(body, Json, "the request to analyze")
    if index is not None:
        return Schema.of(read_destination(c.state, index).index).analyze(request)
    if request.get("field") is not None:
        raise BadRequest("[field] needs an index: use /{index}/_analyze")
    return Schema("", {}, {}).analyze(request)
