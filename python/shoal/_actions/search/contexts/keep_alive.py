"""The life of a scroll or a point in time: how long it may be kept, and how many there may be."""

from __future__ import annotations

from shoal._coordinator.coordinator import Coordinator
from shoal._core.settings import parse_seconds
from shoal._errors import BadRequest
from shoal._node.contexts import Context
from shoal._state import cluster_settings


def longest(c: Coordinator) -> str:
    return cluster_settings.value(c.state, "search.max_keep_alive")


def seconds(c: Coordinator, keep_alive: str) -> float:
    asked = parse_seconds(keep_alive)
    if not 0 <= asked <= parse_seconds(longest(c)):
        raise BadRequest(
            f"cannot keep a search open for [{keep_alive}]: "
            f"[search.max_keep_alive] allows from 0 to {longest(c)}"
        )
    return asked


def keep(c: Coordinator, id: str, context: Context) -> None:
    limit = int(cluster_settings.value(c.state, "search.max_open_scroll_context"))
    c.node.contexts.add(id, context, limit)
