"""Green, yellow or red: whether every copy, every primary or not even those are serving."""

from __future__ import annotations

import operator
import time
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from shoal._actions.admin.placement import Placed, placements
from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._cluster.allocation import Allocation
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, IndexNotFound
from shoal._state.cluster_state import IndexMetadata, Json

_COLOURS = ("green", "yellow", "red")
_POLL_SECONDS = 0.05
_COUNTS = (
    "active_primary_shards",
    "active_shards",
    "relocating_shards",
    "initializing_shards",
    "unassigned_shards",
    "unassigned_primary_shards",
)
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
    wait_for_no: Sequence[str] = (),
    timeout: float | None = None,
) -> Json:
    """Waits up to `timeout` seconds for what is asked, and for a named index to appear. With
    nothing asked and no timeout given, a missing index is red at once. `wait_for_no` names the
    counts that must be zero."""
    if level not in ("cluster", "indices", "shards"):
        raise BadRequest(f"level is cluster, indices or shards, not [{level}]")
    if wait_for_status not in (None, *_COLOURS):
        raise BadRequest(f"wait_for_status is green, yellow or red, not [{wait_for_status}]")
    if timeout is None:
        waits = wait_for_status or wait_for_nodes or wait_for_active_shards or wait_for_no
        timeout = 30 if waits else 0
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
        satisfied &= not any(report[count] for count in wait_for_no)
        if satisfied or time.monotonic() >= deadline or c.node.closed:
            return report | {"timed_out": not satisfied}
        time.sleep(_POLL_SECONDS)


def index_health(c: Coordinator, index: IndexMetadata) -> Json:
    by_shard = groupby(placements(c, index), lambda copy: copy.number)
    shards = {str(number): _shard_health(index, list(copies)) for number, copies in by_shard}
    return {
        "number_of_shards": len(index.shards),
        "number_of_replicas": index.replicas,
        **_summed(list(shards.values())),
        "shards": shards,
    }


def _shard_health(index: IndexMetadata, copies: list[Placed]) -> Json:
    """A move adds a copy for a while, which counts only as the move."""
    states, primary = Counter(copy.state for copy in copies), copies[0]
    moving, wanted = states["RELOCATING"], 1 + index.replicas
    active = min(states["STARTED"] + moving, wanted)
    counts = (
        int(primary.active),
        active,
        moving,
        max(states["INITIALIZING"] - moving, 0),
        states["UNASSIGNED"],
        int(primary.node is None),
    )
    return {
        "status": "red" if not primary.active else "yellow" if active < wanted else "green",
        "primary_active": primary.active,
        **dict(zip(_COUNTS, counts, strict=True)),
    }


def _delayed(c: Coordinator, indices: list[IndexMetadata]) -> int:
    away = [(index, shard) for index in indices for shard in index.shards if shard.away]
    if not away:
        return 0
    plan = Allocation(c.state, time.time())
    return sum(len(plan.awaited(index, shard)) for index, shard in away)


def _report(c: Coordinator, indices: list[IndexMetadata], level: str) -> Json:
    by_index = {index.name: index_health(c, index) for index in indices}
    total = _summed(list(by_index.values()))
    if (block := c.state_block) and total["status"] == "green":
        total["status"] = "yellow"
    if c.is_halted:
        total["status"] = "red"
    wanted = sum(total[f"{state}_shards"] for state in ("active", "initializing", "unassigned"))
    report = {
        "cluster_name": c.cluster_name,
        "status": total["status"],
        "timed_out": False,
        "number_of_nodes": len(c.nodes),
        "number_of_data_nodes": len(c.nodes),
        **total,
        "delayed_unassigned_shards": _delayed(c, indices),
        "number_of_pending_tasks": 0,
        "number_of_in_flight_fetch": 0,
        "task_max_waiting_in_queue_millis": 0,
        "active_shards_percent_as_number": 100 * total["active_shards"] / wanted
        if wanted
        else 100.0,
    }
    if block:
        report["cluster_blocks"] = [block.to_json()]
    if level == "indices":
        for index in by_index.values():
            del index["shards"]
    return report if level == "cluster" else report | {"indices": by_index}


def _summed(parts: Sequence[Json]) -> Json:
    status = max((part["status"] for part in parts), key=_COLOURS.index, default="green")
    return {"status": status, **{key: sum(p[key] for p in parts) for key in _COUNTS}}


def _has_nodes(report: Json, wanted: str | None) -> bool:
    if wanted is None:
        return True
    sign = next(sign for sign in _COMPARISONS if wanted.startswith(sign))
    count = _number(wanted.removeprefix(sign).removesuffix(")"), "wait_for_nodes")
    return bool(_COMPARISONS[sign](report["number_of_nodes"], count))


def _has_shards(report: Json, wanted: str | None) -> bool:
    if wanted == "all":
        return not (report["unassigned_shards"] or report["initializing_shards"])
    return bool(report["active_shards"] >= _number(wanted or "0", "wait_for_active_shards"))


def _number(text: str, parameter: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise BadRequest(f"{parameter} takes a number, not [{text}]") from None
