"""Reaching a task through any node. Its id begins with that of the node that runs it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._errors import Error, NotFound
from shoal._state.cluster_state import Json


def get(c: Coordinator, id: str, wait: bool, timeout: float) -> Json:
    return c.transport.call(_runner(c, id), _get, id, wait, timeout)


def cancel(c: Coordinator, id: str | None, actions: str | None, *, wait: bool) -> Json:
    """Cancels one task, or else those of all nodes whose action matches."""
    if id is None:
        cancelled = _ask_all(c, _cancel_all, actions)
    else:
        cancelled = c.transport.call(_runner(c, id), _cancel, id)
    for node in cancelled["nodes"].values() if wait else ():
        for task in node["tasks"]:
            with suppress(NotFound):  # It has ended already.
                get(c, task, True, 30)
    return cancelled


def rethrottle(c: Coordinator, id: str, requests_per_second: float) -> Json:
    return c.transport.call(_runner(c, id), _rethrottle, id, requests_per_second)


def running(c: Coordinator, actions: str | None) -> Json:
    return _ask_all(c, _list, actions)


def _ask_all(
    c: Coordinator, handler: Callable[[Coordinator, str | None], Json], actions: str | None
) -> Json:
    ids, answer = list(c.nodes), Json(nodes={})
    listings = c.gather([partial(c.transport.call, id, handler, actions) for id in ids])
    for id, listing in zip(ids, listings, strict=True):
        if isinstance(listing, Error):
            answer.setdefault("node_failures", []).append(listing.to_json() | {"node_id": id})
        else:
            answer["nodes"] |= listing["nodes"]
    return answer


def _runner(c: Coordinator, id: str) -> str:
    node = id.partition(":")[0]
    return node if node in c.nodes else c.node.id


@remote
def _get(c: Coordinator, id: str, wait: bool, timeout: float) -> Json:
    return c.tasks.get(id, wait_for_completion=wait, timeout=timeout)


@remote
def _cancel(c: Coordinator, id: str) -> Json:
    return c.tasks.cancel(id)


@remote
def _cancel_all(c: Coordinator, actions: str | None) -> Json:
    return c.tasks.cancel_all(actions)


@remote
def _rethrottle(c: Coordinator, id: str, requests_per_second: float) -> Json:
    return c.tasks.rethrottle(id, requests_per_second)


@remote
def _list(c: Coordinator, actions: str | None) -> Json:
    return c.tasks.list(actions)
