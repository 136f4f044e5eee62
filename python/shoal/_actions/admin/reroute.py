"""Giving a red shard a primary that is known to lack acknowledged writes."""

from __future__ import annotations

from functools import reduce

from msgspec import field

from shoal._actions import bodies
from shoal._actions.resolve.expressions import index_not_found
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.transport import remote
from shoal._errors import BadRequest
from shoal._state.cluster_state import ClusterState, Copy, IndexMetadata, Json, ShardRouting


class _AllocatePrimary(bodies.Body):
    index: str
    shard: int
    node: str
    """The node's id or name."""
    accept_data_loss: bool = False


class _Command(bodies.Body):
    allocate_stale_primary: _AllocatePrimary | None = None
    allocate_empty_primary: _AllocatePrimary | None = None


class _Commands(bodies.Body):
    commands: list[_Command] = field(default_factory=list)


def reroute(c: Coordinator, body: Json | None) -> Json:
    """Applies all of the commands or none. Without any it does nothing, since the master allocates
    all the time."""
    commands = bodies.parse(body, _Commands, "the commands").commands
    stale = [
        command.allocate_stale_primary for command in commands if command.allocate_stale_primary
    ]
    empty = [
        command.allocate_empty_primary for command in commands if command.allocate_empty_primary
    ]
    for choice in stale:
        index, node = _check(c.state, choice)
        if not c.transport.call(node, _has_files, index.uuid, choice.shard):
            raise BadRequest(
                f"[{choice.node}] has no copy of shard {choice.shard} of [{index.name}]"
            )

    def assign(state: ClusterState, choice: _AllocatePrimary) -> ClusterState:
        index, node = _check(state, choice)
        routing = ShardRouting(
            primary=node,
            term=index.shards[choice.shard].term + 1,
            in_sync=(node,) if choice in stale else (),
            copies={node: Copy(state.members[node].session, state.version + 1)},
        )
        return state.with_routing(index.uuid, choice.shard, routing)

    c.update(lambda state: reduce(assign, stale + empty, state))
    return {"acknowledged": True}


def _check(state: ClusterState, choice: _AllocatePrimary) -> tuple[IndexMetadata, str]:
    if (index := state.indices.get(choice.index)) is None:
        raise index_not_found(state, choice.index)
    if not 0 <= choice.shard < len(index.shards):
        raise BadRequest(f"[{index.name}] has no shard {choice.shard}")
    if index.shards[choice.shard].primary:
        raise BadRequest(f"shard {choice.shard} of [{index.name}] has a primary")
    nodes = [id for id, member in state.members.items() if choice.node in (id, member.name)]
    if len(nodes) != 1:
        raise BadRequest(f"[{choice.node}] names {len(nodes)} nodes of the cluster, and not one")
    if not choice.accept_data_loss:
        raise BadRequest("this loses acknowledged writes for good, so it needs accept_data_loss")
    return index, nodes[0]


@remote
def _has_files(c: Coordinator, uuid: str, number: int) -> bool:
    return c.node.folder.shard(uuid, number).is_dir()
