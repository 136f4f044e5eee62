"""The copies on one node of a cluster: it gives each the role that the state says."""

from __future__ import annotations

import logging
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from shoal._cluster.deadlines import STALL_SECONDS
from shoal._cluster.replication.primary import Primary
from shoal._cluster.replication.slot import ReplicaAddress, ReplicaHost, Slot
from shoal._cluster.threads import Threads, surviving
from shoal._cluster.watchdog import Watchdog
from shoal._coordinator.transport import Transport
from shoal._errors import Error, ShardUnavailable
from shoal._node.files import sync
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, IndexMetadata, changed_entries
from shoal._state.specs import apply_state
from shoal._state.store import StateStore

_log = logging.getLogger("shoal.cluster")

_CATCH_UP_SECONDS = 10

_Key = tuple[str, int]


class Copies:
    """The node's `ReplicationContext`. Safe across threads."""

    def __init__(
        self,
        node: Node,
        session: str,
        store: StateStore,
        transport: Transport[ReplicaHost],
        threads: Threads,
        watchdog: Watchdog,
    ) -> None:
        self.node = node
        self.store = store
        self.transport = transport
        self.threads = threads
        self.watchdog = watchdog
        self.announced = self._applied = ClusterState("")
        self._session = session
        self._closed = False
        self._changed = threads.condition()
        self._slots: dict[_Key, Slot] = {}
        self._primaries: dict[_Key, Primary] = {}

    def apply(self, state: ClusterState) -> None:
        """The state store's listener. It never waits for another node."""
        before, tried, self.announced = self._applied, self.announced, state
        entries = changed_entries(before.indices, state.indices)
        changed, replaced = filter(None, entries.values()), map(before.indices.get, entries)
        touched = [(i.uuid, n) for i in filter(None, replaced) for n in range(len(i.shards))]
        # A primary steps down before its copy is closed, and a copy is told of its new mapping
        # before it has a role that needs it.
        # A try that failed may have left primaries of indices that `before` lacks.
        for key in touched if tried is before else list(self._primaries):
            primary = self._primaries.get(key)
            if primary and not self._is_still(primary, state.by_uuid.get(key[0])):
                with primary.slot.changed:
                    self._primaries.pop(key).end()
                    primary.slot.changed.notify_all()
        apply_state(self.node, before, state, self._session)
        for index in changed:
            for number in range(len(index.shards)):
                self._follow(index, number)
        if state.tombstones is not before.tombstones:
            self._slots = {
                key: slot for key, slot in self._slots.items() if key[0] in state.by_uuid
            }
        with self._changed:
            self._applied = state
            self._changed.notify_all()

    def primary(self, uuid: str, number: int, term: int) -> Primary:
        """A write counts only in the term that it was sent in, however late it arrives."""
        self.store.check_writable()
        self.watchdog.check()
        primary = self._primaries.get((uuid, number))
        if primary and primary.term == term:
            return primary
        raise ShardUnavailable(f"this node does not hold the primary of shard {number}")

    def slot_for(self, address: ReplicaAddress) -> Slot:
        def is_known() -> bool:
            state = self._applied
            index = state.by_uuid.get(address.uuid)
            return state.version >= address.ticket and (
                index is None
                or (
                    index.mapping_version >= address.mapping_version
                    and index.shards[address.number].term >= address.term
                )
            )

        self.store.check_writable()
        with self._changed:
            known = self._changed.wait_for(is_known, _CATCH_UP_SECONDS)
        if known and (slot := self._slots.get((address.uuid, address.number))):
            return slot
        raise ShardUnavailable(f"this node knows of no copy of shard {address.number} on it")

    def tick(self) -> None:
        """The node calls this about once a second."""
        for primary in list(self._primaries.values()):
            with primary.slot.changed, surviving():
                primary.tick()
        for slot in list(self._slots.values()):
            copy = slot.routing.copies.get(self.node.id)
            with surviving():
                failure = self.node.index(slot.index.uuid).failure(slot.number)
                if failure and copy and copy.session == self._session:
                    _log.warning("the copy of %s here failed: %s", slot, failure)
                    slot.fail(slot.routing.term, self.node.id, copy.ticket, failure)

    def check_disk(self) -> None:
        """Waits, under the watchdog, for the disk and then for each open copy's write lock and its
        sync under way. Only a hang counts here: an error fails the copy that meets it."""
        with self.watchdog.watching("a write to the data folder", STALL_SECONDS):
            _probe_disk(self.node.folder.path)
        indices = {slot.index.uuid: slot.index.name for slot in list(self._slots.values())}
        for uuid, name in indices.items():
            with suppress(Error):
                for shard in self.node.index(uuid).open_copies():
                    watching = self.watchdog.watching(f"a write to [{name}]", STALL_SECONDS)
                    with watching, suppress(Error):
                        shard.checkpoints()
                        shard.sync(if_durable=True)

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


def _probe_disk(folder: Path) -> None:
    with suppress(OSError), tempfile.TemporaryFile(buffering=0, dir=folder) as file:
        file.write(b"\0")
        sync(file.fileno())
