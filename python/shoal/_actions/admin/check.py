"""Verifying every checksum and invariant of every index, closed ones included."""

from __future__ import annotations

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.fan_out import on_copies
from shoal._coordinator.transport import remote
from shoal._errors import Damaged, Error
from shoal._state.cluster_state import Json


def check(c: Coordinator) -> Json:
    """Reports on each index: its number of shards, a message for each damaged file under `faults`,
    and under `unchecked` why any shard could not be read, as for want of permission."""
    report = {}
    for name, index in sorted(c.state.indices.items()):
        outcomes = [reply.outcome for reply in on_copies(c, index, _check)] if index.started else []
        faults: list[str] = []
        unchecked: list[str] = []
        for outcome in outcomes:
            if isinstance(outcome, Error):
                (faults if isinstance(outcome, Damaged) else unchecked).append(outcome.reason)
            else:
                faults += outcome
        report[name] = {"shards": len(index.shards), "faults": faults, "unchecked": unchecked}
    sound = not any(index["faults"] or index["unchecked"] for index in report.values())
    return {"sound": sound, "indices": report}


@remote
def _check(c: Coordinator, uuid: str, number: int) -> list[str]:
    with c.node.index(uuid).borrowed(number) as shard:
        return shard.check()
