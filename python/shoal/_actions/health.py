"""Green, yellow or red: whether every copy, every primary or not even those are serving."""

from __future__ import annotations

import operator
import time
from collections.abc import Sequence

from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._actions.fan_out import on_primaries
from shoal._cluster.state import IndexMetadata, Json
from shoal._errors import BadRequest, Error, IndexNotFound
from shoal._node.node import Node

_COLOURS = ("green", "yellow", "red")
_POLL_SECONDS = 0.05
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "ge(": operator.ge,
    "le(": operator.le,
    "gt(": operator.gt,
    "lt(": operator.lt,
    "": operator.eq,
}


def health(
    c: Coordinator,
    expression: str = "",
    options: IndicesOptions = DEFAULTS,
    *,
    level: str = "cluster",
    wait_for_status: str | None = None,
    wait_for_nodes: str | None = None,
    wait_for_active_shards: str | None = None,
    timeout: float | None = None,
) -> Json:
    """Waits up to `timeout` seconds for what is asked, and for a named index to appear. With
    nothing asked and no timeout given, a missing index is red at once."""
    if level not in ("cluster", "indices", "shards"):
        raise BadRequest(f"level is cluster, indices or shards, not [{level}]")
    if wait_for_status not in (None, *_COLOURS):
        raise BadRequest(f"wait_for_status is green, yellow or red, not [{wait_for_status}]")
    if timeout is None:
        timeout = 30 if wait_for_status or wait_for_nodes or wait_for_active_shards else 0
    deadline = time.monotonic() + timeout
    while True:
        try:
            indices = resolve(c.state, expression, options, expand="all", closed="allow")
            report = _report(c, indices, level)
            satisfied = _COLOURS.index(report["status"]) <= _COLOURS.index(wait_for_status or "red")
        except IndexNotFound:
            report, satisfied = _report(c, [], level) | {"status": "red"}, False
        satisfied &= _has_nodes(report, wait_for_nodes) & _has_shards(
            report, wait_for_active_shards
        )
        if satisfied or time.monotonic() >= deadline or c.node.closed:
            return report | {"timed_out": not satisfied}
        time.sleep(_POLL_SECONDS)


def index_health(c: Coordinator, index: IndexMetadata) -> Json:
    """A closed index counts as serving, as in Elasticsearch, though its files are not opened."""
    outcomes = [None] * len(index.shards) if index.closed else on_primaries(c, index, _probe)
    shards = {}
    for number, outcome in enumerate(outcomes):
        active = 0 if isinstance(outcome, Error) else len(index.shards[number].in_sync) or 1
        missing = max(1 + index.replicas - active, 0)
        shards[str(number)] = {
            "status": "red" if not active else "yellow" if missing else "green",
            "primary_active": bool(active),
            **_counts(min(active, 1), active, missing, int(not active)),
        }
    return {
        "number_of_shards": len(index.shards),
        "number_of_replicas": index.replicas,
        **_summed(list(shards.values())),
        "shards": shards,
    }


def _probe(node: Node, uuid: str, number: int) -> None:
    node.index(uuid).check_serving(number)


def _report(c: Coordinator, indices: list[IndexMetadata], level: str) -> Json:
    by_index = {index.name: index_health(c, index) for index in indices}
    total = _summed(list(by_index.values()))
    wanted = total["active_shards"] + total["unassigned_shards"]
    report = {
        "cluster_name": c.cluster_name,
        "status": total["status"],
        "timed_out": False,
        "number_of_nodes": len(c.nodes),
        "number_of_data_nodes": len(c.nodes),
        **total,
        "delayed_unassigned_shards": 0,
        "number_of_pending_tasks": 0,
        "number_of_in_flight_fetch": 0,
        "task_max_waiting_in_queue_millis": 0,
        "active_shards_percent_as_number": 100 * total["active_shards"] / wanted
        if wanted
        else 100.0,
    }
    if level == "indices":
        for index in by_index.values():
            del index["shards"]
    return report if level == "cluster" else report | {"indices": by_index}


def _counts(primaries: int, active: int, unassigned: int, unassigned_primaries: int) -> Json:
    return {
        "active_primary_shards": primaries,
        "active_shards": active,
        "relocating_shards": 0,
        "initializing_shards": 0,
        "unassigned_shards": unassigned,
        "unassigned_primary_shards": unassigned_primaries,
    }


def _summed(parts: Sequence[Json]) -> Json:
    status = max((part["status"] for part in parts), key=_COLOURS.index, default="green")
    return {"status": status, **{key: sum(p[key] for p in parts) for key in _counts(0, 0, 0, 0)}}


def _has_nodes(report: Json, wanted: str | None) -> bool:
    if wanted is None:
        return True
    sign = next(sign for sign in _COMPARISONS if wanted.startswith(sign))
    count = _number(wanted.removeprefix(sign).removesuffix(")"), "wait_for_nodes")
    return bool(_COMPARISONS[sign](report["number_of_nodes"], count))


def _has_shards(report: Json, wanted: str | None) -> bool:
    if wanted == "all":
        return not report["unassigned_shards"]
    return bool(report["active_shards"] >= _number(wanted or "0", "wait_for_active_shards"))


def _number(text: str, parameter: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise BadRequest(f"{parameter} takes a number, not [{text}]") from None
