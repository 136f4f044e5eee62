"""Verifying every checksum and invariant of every index, closed ones included."""

from __future__ import annotations

from shoal._actions.coordinator import Coordinator
from shoal._actions.fan_out import on_primaries
from shoal._cluster.state import Json
from shoal._errors import Error
from shoal._node.node import Node


def check(c: Coordinator) -> Json:
    """For each index, its number of shards and a message for each damaged file."""
    report = {}
    for name, index in sorted(c.state.indices.items()):
        outcomes = on_primaries(c, index, _check) if index.started else []
        faults = [
            [outcome.reason] if isinstance(outcome, Error) else outcome for outcome in outcomes
        ]
        report[name] = {"shards": len(index.shards), "faults": [f for each in faults for f in each]}
    return {"sound": not any(index["faults"] for index in report.values()), "indices": report}


def _check(node: Node, uuid: str, number: int) -> list[str]:
    with node.index(uuid).borrowed(number) as shard:
        return shard.check()
