"""Reaching a task through any node. Its id begins with that of the node that runs it."""

from __future__ import annotations

from functools import partial

from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import Json
from shoal._cluster.wire import remote
from shoal._errors import Error
from shoal._node.node import Node


def get(c: Coordinator, id: str, wait: bool, timeout: float) -> Json:
    return c.transport.call(_runner(c, id), _get, id, wait, timeout)


def cancel(c: Coordinator, id: str) -> Json:
    return c.transport.call(_runner(c, id), _cancel, id)


def rethrottle(c: Coordinator, id: str, requests_per_second: float) -> Json:
    return c.transport.call(_runner(c, id), _rethrottle, id, requests_per_second)


def running(c: Coordinator, actions: str | None) -> Json:
    ids, answer = list(c.nodes), Json(nodes={})
    listings = c.gather([partial(c.transport.call, id, _list, actions) for id in ids])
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
def _get(node: Node, id: str, wait: bool, timeout: float) -> Json:
    return Coordinator.of(node).tasks.get(id, wait_for_completion=wait, timeout=timeout)


@remote
def _cancel(node: Node, id: str) -> Json:
    return Coordinator.of(node).tasks.cancel(id)


@remote
def _rethrottle(node: Node, id: str, requests_per_second: float) -> Json:
    return Coordinator.of(node).tasks.rethrottle(id, requests_per_second)


@remote
def _list(node: Node, actions: str | None) -> Json:
    return Coordinator.of(node).tasks.list(actions)
