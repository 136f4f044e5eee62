"""The locks and routing of one shard on one node, kept as its copy changes role."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from shoal import _core
from shoal._cluster.threads import Threads
from shoal._cluster.watchdog import Watchdog
from shoal._coordinator.transport import Transport
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, IndexMetadata, ShardRouting
from shoal._state.store import StateStore


class ReplicaAddress(Struct, frozen=True, array_like=True):
    """Which copy a primary's request is for, and what the primary knew when it sent it."""

    uuid: str
    number: int
    term: int
    ticket: int
    mapping_version: int


class ReplicaHost(Protocol):
    """What the handlers in `replica` need of the coordinator that they are given."""

    @property
    def copies(self) -> ReplicationContext: ...


class ReplicationContext(Protocol):
    """What all the copies on one node share."""

    node: Node
    store: StateStore
    transport: Transport[ReplicaHost]
    threads: Threads
    watchdog: Watchdog
    announced: ClusterState
    """The newest state that the node has begun to act on."""

    def slot_for(self, address: ReplicaAddress) -> Slot:
        """Waits until the node has seen a state as new as the one that the primary knew."""


class Slot:
    def __init__(self, context: ReplicationContext, index: IndexMetadata, number: int) -> None:
        self.context = context
        self.index = index
        self.number = number
        self.changed = context.threads.condition()
        """Guards the fields here and those of the slot's `Primary`, and tells of their changes."""
        self.writers = 0
        """The writes that a primary has admitted, in any term, and that are still being applied."""
        self.files = context.threads.lock()
        """Held for every change to the copy other than those writes, such as a replica's append."""
        self.installed = (0, 0)
        """The term and ticket under which the copy was last replaced by the primary's files."""
        self._history = -1

    @property
    def routing(self) -> ShardRouting:
        return self.index.shards[self.number]

    def __str__(self) -> str:
        return f"shard {self.number} of [{self.index.name}]"

    def shard(self) -> _core.shard.Shard:
        return self.context.node.index(self.index.uuid).copy(self.number)

    def advance(self, shard: _core.shard.Shard, global_checkpoint: int) -> None:
        """Sets the global checkpoint. While a copy is away or recovering, the translog is retained
        from the last checkpoint at which all copies were started."""
        routing = self.routing
        if len(routing.started) == len(routing.copies) and routing.away.keys() <= {*routing.copies}:
            self._history = global_checkpoint
        shard.set_checkpoints(global_checkpoint, self._history)

    def change(self, term: int, change: Callable[[ShardRouting], ShardRouting]) -> None:
        """Changes the shard's routing, unless its term has moved on or its index is closed.
        Either way this node has seen the outcome when it returns."""
        uuid = self.index.uuid

        def in_term(state: ClusterState) -> ClusterState:
            index = state.by_uuid.get(uuid)
            if index is None or index.closed or index.shards[self.number].term != term:
                return state
            return state.with_routing(uuid, self.number, change(index.shards[self.number]))

        self.context.store.update(in_term)

    def fail(self, term: int, node: str, ticket: int, reason: str) -> None:
        """Unassigns a copy and takes it out of `in_sync`, unless no other copy there is on a
        running node: its fault may pass, and then it can be the primary again."""
        now = self.context.threads.time()

        def fail(routing: ShardRouting) -> ShardRouting:
            copy = routing.copies.get(node)
            if copy is None or copy.ticket != ticket:
                return routing
            if node != self.context.node.id and routing.primary != self.context.node.id:
                return routing
            failed = routing.failed(node, reason, now)
            if self.context.announced.members.keys().isdisjoint(failed.in_sync):
                return replace(failed, in_sync=routing.in_sync)
            return failed

        self.change(term, fail)
