"""Where the copies of an index are, and why some are nowhere."""

from __future__ import annotations

import time
from collections.abc import Iterator

from msgspec import Struct

from shoal._actions import bodies
from shoal._actions.resolve.expressions import index_not_found
from shoal._cluster.allocation import NODE_LEFT, Allocation
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.removals import is_removal
from shoal._errors import BadRequest, Error, invalid_request
from shoal._state.cluster_state import Absence, ClusterState, IndexMetadata, Json, ShardRouting


class Placed(Struct, frozen=True):
    """A copy that a shard has or should have."""

    number: int
    primary: bool
    state: str
    """STARTED, RELOCATING (which serves too), INITIALIZING or UNASSIGNED."""
    node: str | None = None
    absence: Absence | None = None
    """What became of the copy that was in this place."""

    @property
    def active(self) -> bool:
        return self.state in ("STARTED", "RELOCATING")

    @property
    def reason(self) -> str | None:
        if self.node:
            return None
        if self.absence is None:
            return "INDEX_CREATED"
        return "NODE_LEFT" if self.absence.reason == NODE_LEFT else "ALLOCATION_FAILED"


class _ExplainRequest(bodies.Body):
    index: str | None = None
    shard: int | None = None
    primary: bool | None = None


def placements(c: Coordinator, index: IndexMetadata) -> Iterator[Placed]:
    """The copies in order of shard, each primary first. A closed index counts as started, as in
    Elasticsearch."""
    for number, shard in enumerate(index.shards):
        assigned = list(_own(c, index, number) if c.holds_every_shard else _assigned(shard, number))
        absences = (absence for node, absence in shard.away.items() if node not in shard.copies)
        if not shard.primary:
            assigned.insert(0, Placed(number, True, "UNASSIGNED", absence=next(absences, None)))
        yield from assigned
        for _ in range(1 + index.replicas - len(assigned)):
            yield Placed(number, False, "UNASSIGNED", absence=next(absences, None))


def _assigned(shard: ShardRouting, number: int) -> Iterator[Placed]:
    started = shard.started
    for node in sorted(shard.copies, key=lambda node: node != shard.primary):
        state = "RELOCATING" if node == shard.leaving else "STARTED"
        yield Placed(
            number, node == shard.primary, state if node in started else "INITIALIZING", node
        )


def _own(c: Coordinator, index: IndexMetadata, number: int) -> Iterator[Placed]:
    """A cluster of one does not record failures, and opens a copy only when it is asked for. A
    copy that was deleted or closed after the state was read has not failed."""
    try:
        if not index.closed:
            c.node.index(index.uuid).check_serving(number)
    except Error as error:
        if not is_removal(error):
            yield Placed(number, True, "UNASSIGNED", absence=Absence(time.time(), error.reason, 1))
            return
    yield Placed(number, True, "STARTED", c.node.id)


def explain(c: Coordinator, body: Json | None) -> Json:
    """Explains the copy that the body names, or else the first that is unassigned."""
    state, asked = c.state, bodies.parse(body, _ExplainRequest, "the shard to explain")
    index, copy = _find(c, state, asked)
    shard = index.shards[copy.number]
    answer: Json = {"index": index.name, "shard": copy.number, "primary": copy.primary}
    answer["current_state"] = copy.state.lower()
    if copy.node:
        return answer | {"current_node": {"id": copy.node, "name": c.nodes.get(copy.node)}}
    plan = Allocation(state, time.time())
    details = {"details": copy.absence.reason} if copy.absence else {}
    refusals = {node: _why_not(plan, shard, node, copy, state) for node in c.nodes}
    verdict, why = _verdict(plan, index, shard, copy, refusals)
    return answer | {
        "unassigned_info": {"reason": copy.reason, **details},
        "can_allocate": verdict,
        "allocate_explanation": why,
        "node_allocation_decisions": [
            {
                "node_id": node,
                "node_name": c.nodes.get(node),
                "node_decision": "no" if no else "yes",
            }
            | ({"deciders": [{"decision": "NO", "explanation": no}]} if no else {})
            for node, no in refusals.items()
        ],
    }


def _find(
    c: Coordinator, state: ClusterState, asked: _ExplainRequest
) -> tuple[IndexMetadata, Placed]:
    if asked == _ExplainRequest():
        copies = (
            (index, copy) for index in state.indices.values() for copy in placements(c, index)
        )
        unassigned = [(index, copy) for index, copy in copies if not copy.node]
        if not unassigned:
            raise BadRequest("no shard is unassigned; name one by index, shard and primary")
        return min(unassigned, key=lambda pair: not pair[1].primary)
    if asked.index is None or asked.shard is None or asked.primary is None:
        raise invalid_request("index, shard and primary go together")
    if (index := state.indices.get(asked.index)) is None:
        raise index_not_found(state, asked.index)
    wanted = (asked.shard, asked.primary)
    if not (
        found := [copy for copy in placements(c, index) if (copy.number, copy.primary) == wanted]
    ):
        kind = "shard" if asked.primary else "replica of shard"
        raise BadRequest(f"[{index.name}] has no {kind} {asked.shard}")
    return index, min(found, key=lambda copy: copy.node is not None)


def _why_not(
    plan: Allocation, shard: ShardRouting, node: str, copy: Placed, state: ClusterState
) -> str | None:
    if not state.members:
        return "its copy failed" if copy.primary else "it holds a copy of this shard already"
    if copy.primary and shard.in_sync and node not in shard.in_sync:
        return "it has no copy with every acknowledged write"
    return plan.why_not(shard, node)


def _verdict(
    plan: Allocation,
    index: IndexMetadata,
    shard: ShardRouting,
    copy: Placed,
    refusals: dict[str, str | None],
) -> tuple[str, str]:
    if copy.primary and shard.in_sync and all(refusals.values()):
        holders = ", ".join(shard.in_sync)
        why = f"only the nodes [{holders}] have every acknowledged write, and none can serve them"
        return "no_valid_shard_copy", why
    if why_waiting := plan.why_waiting(index, shard, primary=copy.primary):
        return "no", why_waiting
    if not copy.primary and plan.awaited(index, shard):
        why = "its node has left, and is awaited for index.unassigned.node_left.delayed_timeout"
        return "allocation_delayed", why
    if all(refusals.values()):
        return "no", "no node can take it, for the reasons in node_allocation_decisions"
    return "throttled", "it is next in line, after the recoveries that are under way"
