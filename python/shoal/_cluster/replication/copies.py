"""The copies on one node of a cluster: it gives each the role that the state says."""

from __future__ import annotations

import logging
from contextlib import suppress
from functools import partial

from shoal._cluster.replication.primary import Primary
from shoal._cluster.replication.replica import Order
from shoal._cluster.replication.slot import Slot
from shoal._cluster.specs import apply_state
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._cluster.store import StateStore
from shoal._cluster.threads import Threads
from shoal._cluster.transport import Transport
from shoal._errors import Error, ShardUnavailable
from shoal._node.node import Node

_log = logging.getLogger("shoal.cluster")

_CATCH_UP_SECONDS = 10

_Key = tuple[str, int]


class Copies:
    """The node's `Replicator`. Safe across threads."""

    def __init__(
        self, node: Node, session: str, store: StateStore, transport: Transport, threads: Threads
    ) -> None:
        self.node = node
        self.store = store
        self.transport = transport
        self.threads = threads
        self.announced = self._applied = ClusterState("")
        self._session = session
        self._closed = False
        self._changed = threads.condition()
        self._slots: dict[_Key, Slot] = {}
        self._primaries: dict[_Key, Primary] = {}

    def apply(self, state: ClusterState) -> None:
        """The state store's listener. It never waits for another node."""
        before, self.announced = self._applied, state
        changed = [i for name, i in state.indices.items() if before.indices.get(name) is not i]
        # A primary steps down before its copy is closed, and a copy is told of its new mapping
        # before it has a role that needs it.
        for key, primary in list(self._primaries.items()):
            if not self._is_still(primary, state.by_uuid.get(key[0])):
                with primary.slot.changed:
                    self._primaries.pop(key).end()
                    primary.slot.changed.notify_all()
        apply_state(self.node, before, state, self._session)
        for index in changed:
            for number in range(len(index.shards)):
                self._follow(index, number)
        if state.tombstones is not before.tombstones:
            self._slots = {key: it for key, it in self._slots.items() if key[0] in state.by_uuid}
        with self._changed:
            self._applied = state
            self._changed.notify_all()

    def primary(self, uuid: str, number: int, term: int) -> Primary:
        """A write counts only in the term that it was sent in, however late it arrives."""
        self.store.check_writable()
        primary = self._primaries.get((uuid, number))
        if primary and primary.term == term:
            return primary
        raise ShardUnavailable(f"this node does not hold the primary of shard {number}")

    def slot_for(self, order: Order) -> Slot:
        def is_known() -> bool:
            state = self._applied
            index = state.by_uuid.get(order.uuid)
            return state.version >= order.ticket and (
                index is None
                or (
                    index.mapping_version >= order.mapping_version
                    and index.shards[order.number].term >= order.term
                )
            )

        self.store.check_writable()
        with self._changed:
            known = self._changed.wait_for(is_known, _CATCH_UP_SECONDS)
        if known and (slot := self._slots.get((order.uuid, order.number))):
            return slot
        raise ShardUnavailable(f"this node knows of no copy of shard {order.number} on it")

    def tick(self) -> None:
        """To be called about once a second."""
        for primary in list(self._primaries.values()):
            with primary.slot.changed, suppress(Error):
                primary.tick()
        for slot in list(self._slots.values()):
            copy = slot.routing.copies.get(self.node.id)
            with suppress(Error):
                failure = self.node.index(slot.index.uuid).failure(slot.number)
                if failure and copy and copy.session == self._session:
                    _log.warning("the copy of %s here failed: %s", slot, failure)
                    slot.fail(slot.routing.term, self.node.id, copy.ticket, failure)

    def close(self) -> None:
        self._closed = True
        for primary in list(self._primaries.values()):
            with primary.slot.changed:
                primary.end()
                primary.slot.changed.notify_all()

    def _is_still(self, primary: Primary, index: IndexMetadata | None) -> bool:
        if index is None or index.closed:
            return False
        routing = index.shards[primary.slot.number]
        return routing.primary == self.node.id and routing.term == primary.term

    def _follow(self, index: IndexMetadata, number: int) -> None:
        key, routing = (index.uuid, number), index.shards[number]
        copy = routing.copies.get(self.node.id)
        is_held = copy is not None and copy.session == self._session
        if is_held and key not in self._slots:
            self._slots[key] = Slot(self, index, number)
        if slot := self._slots.get(key):
            if not is_held and self.node.id in slot.routing.copies:
                self.node.folder.clear_staging(f"{index.uuid}.{number}.in-")
            with slot.changed:
                slot.index = index
                if primary := self._primaries.get(key):
                    primary.follow()
                elif (
                    is_held
                    and routing.primary == self.node.id
                    and not (index.closed or self._closed)
                ):
                    self._primaries[key] = Primary(slot)
                slot.changed.notify_all()
        if self._is_spare(index, number) and self.node.folder.shard(*key).exists():
            self.threads.spawn(partial(self._discard, index, number))

    def _is_spare(self, index: IndexMetadata, number: int) -> bool:
        """Whether the shard has all its copies, and on other nodes."""
        routing = index.shards[number]
        is_named = self.node.id in routing.copies or self.node.id in routing.in_sync
        return not is_named and len(routing.started) > index.replicas

    def _discard(self, index: IndexMetadata, number: int) -> None:
        with suppress(Error):
            self.node.index(index.uuid).discard(number)
