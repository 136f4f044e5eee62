"""A primary, for one term: it admits writes, and says when they may be acknowledged."""

from __future__ import annotations

import logging
from collections.abc import Callable

from msgspec.structs import replace

from shoal import _core
from shoal._cluster.replication.shipper import LogShipper
from shoal._cluster.replication.slot import Slot
from shoal._cluster.threads import as_error, surviving
from shoal._errors import OutcomeUnknown, ShardUnavailable
from shoal._state.cluster_state import ShardRouting

_log = logging.getLogger("shoal.cluster")

ACKNOWLEDGE_SECONDS = 30
_START_SECONDS = 5
_RETRY_SECONDS = 0.25
# Opening a copy replays its translog.
_OPEN_SECONDS = 600


class Primary:
    """The primary copy of a shard, for one term. The lock `slot.changed` guards its fields."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.term = slot.routing.term
        self.ended = False
        self._id = slot.context.node.id
        self.ticket = slot.routing.copies[self._id].ticket
        self._shard: _core.shard.Shard | None = None
        self._shippers: dict[str, LogShipper] = {}
        self._unacknowledged = 0
        self._tasks: set[Callable[[], None]] = set()
        self._run(self._start)

    def follow(self) -> None:
        """Acts on the slot's new routing. The caller holds `slot.changed`."""
        routing = self.slot.routing
        for node, shipper in list(self._shippers.items()):
            if node not in routing.copies or routing.copies[node].ticket != shipper.ticket:
                self._shippers.pop(node).dropped = True
        if self._shard is None:
            return
        for node, copy in routing.copies.items():
            if node != self._id and node not in self._shippers:
                self._shippers[node] = LogShipper(self.slot, self._shard, self.term, node, copy)
                self._shippers[node].wake()
        if routing.successor:
            self._run(self._hand_over)

    def end(self) -> None:
        """Steps down. The caller holds `slot.changed`."""
        self.ended = True
        for shipper in self._shippers.values():
            shipper.dropped = True

    def admit(self, mapping_version: int) -> _core.shard.Shard:
        """Lets one write in. Call `ship` when it has been applied, and then `acknowledge`."""
        slot = self.slot

        def is_ready() -> bool:
            return self._is_serving() and slot.index.mapping_version >= mapping_version

        with slot.changed:
            slot.changed.wait_for(lambda: self.ended or is_ready(), _START_SECONDS)
            if self.ended or slot.routing.successor or not self._shard or not is_ready():
                raise ShardUnavailable(f"this node is not serving the primary of {slot}")
            if failure := self._shard.failure:
                raise ShardUnavailable(f"the primary of {slot} has failed: {failure}")
            slot.writers += 1
            self._unacknowledged += 1
            return self._shard

    def ship(self, shard: _core.shard.Shard) -> int | None:
        """Starts replicating all operations so far, and returns the last one's sequence number, or
        `None` if the copy has closed. Even an answer that changed nothing, such as a conflict,
        depends on those operations."""
        with self.slot.changed, surviving():
            self.slot.writers -= 1
            self.slot.changed.notify_all()
            for shipper in self._shippers.values():
                shipper.wake()
            return shard.checkpoints().max_seq_no
        return None

    def acknowledge(self, shard: _core.shard.Shard, seq_no: int | None) -> int:
        """Waits until each copy that could be promoted holds `seq_no`; returns how many do."""
        slot = self.slot
        try:
            if seq_no is None:
                raise ShardUnavailable("its primary has closed")
            shard.sync(if_durable=True)
            with slot.changed:
                slot.changed.wait_for(
                    lambda: self.ended or self._is_held(seq_no), ACKNOWLEDGE_SECONDS
                )
                if self.ended:
                    raise ShardUnavailable("its primary has changed")
                if not self._is_held(seq_no):
                    raise ShardUnavailable(
                        "a replica is silent, and etcd has not confirmed its removal"
                    )
                self._advance()
                return 1 + sum(shipper.matched >= seq_no for shipper in self._shippers.values())
        except Exception as exception:
            error = as_error(exception)
            raise OutcomeUnknown(f"a write to {slot} may or may not be kept: {error}") from None
        finally:
            with slot.changed:
                self._unacknowledged -= 1
                slot.changed.notify_all()

    def tick(self) -> None:
        """Advances the global checkpoint between writes. The caller holds `slot.changed`."""
        if self._shard is None:
            self._run(self._start)
        elif self._is_serving():
            self._advance()
            for shipper in self._shippers.values():
                shipper.wake(idle=True)
            if self.slot.routing.successor:
                self._run(self._hand_over)

    def _is_serving(self) -> bool:
        return self._shard is not None and self._id in self.slot.routing.in_sync

    def _required(self) -> list[LogShipper | None]:
        """The shippers that a write waits for: those in sync or joining. `None` stands for an
        in-sync copy that is no longer assigned to a node."""
        joining = (node for node, shipper in self._shippers.items() if shipper.joining)
        nodes = (*self.slot.routing.in_sync, *joining)
        return [self._shippers.get(node) for node in nodes if node != self._id]

    def _is_held(self, seq_no: int) -> bool:
        required = self._required()
        if None in required:
            self._run(self._drop_unassigned_copies)
        return all(
            shipper is not None and shipper.agreed and shipper.matched >= seq_no
            for shipper in required
        )

    def _advance(self) -> None:
        if self._shard is not None:
            own = self._shard.checkpoints()
            others = (shipper.synced if shipper else -1 for shipper in self._required())
            everywhere = min([own.local_checkpoint, *others])
            self.slot.advance(self._shard, max(own.global_checkpoint, everywhere))

    def _run(self, task: Callable[[], None]) -> None:
        """Runs a task in the background, once at a time, and again until it does not fail."""

        def persist() -> None:
            while not self.ended:
                try:
                    task()
                    break
                except Exception as exception:
                    _log.info("%s: %s", self.slot, as_error(exception))
                    with self.slot.changed:
                        self.slot.changed.wait_for(lambda: self.ended, _RETRY_SECONDS)
            with self.slot.changed:
                self._tasks.remove(task)
                self.slot.changed.notify_all()

        if task not in self._tasks:
            self._tasks.add(task)
            if not self.slot.context.threads.spawn(persist):
                self._tasks.remove(task)

    def _start(self) -> None:
        slot = self.slot
        try:
            with slot.context.watchdog.watching(f"starting the primary of {slot}", _OPEN_SECONDS):
                with slot.changed:
                    slot.changed.wait_for(lambda: not slot.writers)
                # The lock waits out an append from the last primary, and later ones are refused.
                with slot.files:
                    if self.ended:
                        return
                    shard = slot.shard()
                    shard.set_term(self.term)
        except Exception as exception:
            error = as_error(exception)
            _log.warning("the primary of %s failed: %s", slot, error)
            slot.fail(self.term, self._id, self.ticket, error.reason)
            return
        if not slot.routing.in_sync:
            self._change(lambda routing: replace(routing, in_sync=routing.in_sync or (self._id,)))
        with slot.changed:
            if not self.ended:
                self._shard = shard
                self.follow()

    def _drop_unassigned_copies(self) -> None:
        """Takes unassigned copies out of `in_sync`, so that writes stop waiting for them."""
        self._change(
            lambda shard: shard.out_of_sync(*(n for n in shard.in_sync if n not in shard.copies))
        )

    def _hand_over(self) -> None:
        """Promotes the successor once the writes under way have finished. `admit` already refuses
        new ones, so no write is left with an unknown outcome."""
        with self.slot.changed:
            self.slot.changed.wait_for(lambda: self.ended or not self._unacknowledged)

        def promote(routing: ShardRouting) -> ShardRouting:
            if routing.successor not in routing.in_sync:
                return routing
            left = routing.without(self._id).out_of_sync(self._id)
            return replace(left, primary=routing.successor, term=routing.term + 1)

        self._change(promote)

    def _change(self, change: Callable[[ShardRouting], ShardRouting]) -> None:
        self.slot.change(
            self.term, lambda routing: change(routing) if routing.primary == self._id else routing
        )
