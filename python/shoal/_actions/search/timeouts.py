"""The time that a read may take if its request names none."""

from __future__ import annotations

from shoal._core.settings import parse_seconds
from shoal._state import cluster_settings
from shoal._state.cluster_state import ClusterState


def timeout_seconds(state: ClusterState, given: str | None = None) -> float | None:
    """`None` is no limit."""
    if given is None:
        given = cluster_settings.value(state, "search.default_search_timeout")
    seconds = parse_seconds(given)
    return None if seconds < 0 else seconds
