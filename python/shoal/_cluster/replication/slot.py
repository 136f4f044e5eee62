"""One shard's place on one node, which outlasts the roles that its copy has there."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Protocol

from shoal import _core
from shoal._cluster.state import ClusterState, IndexMetadata, ShardRouting
from shoal._cluster.store import StateStore
from shoal._cluster.threads import Threads
from shoal._cluster.transport import Transport
from shoal._node.node import Node


class Surroundings(Protocol):
    node: Node
    store: StateStore
    transport: Transport
    threads: Threads
    announced: ClusterState
    """The newest state that the node has begun to act on."""


class Slot:
    def __init__(self, around: Surroundings, index: IndexMetadata, number: int) -> None:
        self.around = around
        self.index = index
        self.number = number
        self.changed = around.threads.condition()
        """Guards the fields here and those of the slot's `Primary`, and tells of their changes."""
        self.writers = 0
        """The writes that a primary has admitted, in any term, and that are still being applied."""
        self.files = threading.Lock()
        """Held while the copy is changed in any other way."""
        self.installed = (0, 0)
        """The term and ticket under which the copy was last replaced by the primary's files."""
        self._history = -1

    @property
    def routing(self) -> ShardRouting:
        return self.index.shards[self.number]

    def __str__(self) -> str:
        return f"shard {self.number} of [{self.index.name}]"

    def shard(self) -> _core.shard.Shard:
        return self.around.node.index(self.index.uuid).copy(self.number)

    def advance(self, shard: _core.shard.Shard, global_checkpoint: int) -> None:
        """While a copy is away or being built, the log is kept from where it was last whole."""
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

        self.around.store.update(in_term)

    def fail(self, term: int, node: str, ticket: int, reason: str) -> None:
        """Unassigns a copy and takes it out of `in_sync`, unless it is the last there."""
        now = self.around.threads.time()

        def fail(routing: ShardRouting) -> ShardRouting:
            copy = routing.copies.get(node)
            if copy is None or copy.ticket != ticket:
                return routing
            if node != self.around.node.id and routing.primary != self.around.node.id:
                return routing
            return routing.failed(node, reason, now)

        self.change(term, fail)
