"""A primary, for one term: it admits writes, and says when they may be acknowledged."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from shoal import _core
from shoal._cluster.replication.follower import Follower
from shoal._cluster.replication.slot import Slot
from shoal._cluster.state import ShardRouting
from shoal._errors import Error, OutcomeUnknown, ShardUnavailable

_log = logging.getLogger("shoal.cluster")

ACKNOWLEDGE_SECONDS = 30
_START_SECONDS = 5
_RETRY_SECONDS = 0.25


class Primary:
    """Its fields are guarded by the slot's condition."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.term = slot.routing.term
        self.ended = False
        self._id = slot.around.node.id
        self.ticket = slot.routing.copies[self._id].ticket
        self._shard: _core.shard.Shard | None = None
        self._followers: dict[str, Follower] = {}
        self._unacknowledged = 0
        self._tasks: set[Callable[[], None]] = set()
        self._run(self._start)

    def follow(self) -> None:
        """Acts on the slot's new routing, with the condition held."""
        routing = self.slot.routing
        for node, follower in list(self._followers.items()):
            if node not in routing.copies or routing.copies[node].ticket != follower.ticket:
                self._followers.pop(node).dropped = True
        if self._shard is None:
            return
        for node, copy in routing.copies.items():
            if node != self._id and node not in self._followers:
                self._followers[node] = Follower(self.slot, self._shard, self.term, node, copy)
                self._followers[node].wake()
        if routing.successor:
            self._run(self._hand_over)

    def end(self) -> None:
        """Steps down, with the condition held."""
        self.ended = True
        for follower in self._followers.values():
            follower.dropped = True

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
        """Starts replicating all that the write can have seen, and returns where that ends, unless
        the copy has closed. An answer that changed nothing, such as a conflict, rests on those
        operations too."""
        with self.slot.changed, suppress(Error):
            self.slot.writers -= 1
            self.slot.changed.notify_all()
            for follower in self._followers.values():
                follower.wake()
            return shard.checkpoints()[0]
        return None

    def acknowledge(self, shard: _core.shard.Shard, seq_no: int | None) -> int:
        """Waits until each copy that could be promoted holds `seq_no`; returns how many do."""
        slot = self.slot
        try:
            if seq_no is None:
                raise ShardUnavailable("its primary has closed")
            shard.sync(as_set=True)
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
                return 1 + sum(it.matched >= seq_no for it in self._followers.values())
        except Error as error:
            raise OutcomeUnknown(f"a write to {slot} may or may not be kept: {error}") from None
        finally:
            with slot.changed:
                self._unacknowledged -= 1
                slot.changed.notify_all()

    def tick(self) -> None:
        """Moves the global checkpoint on while there are no writes, with the condition held."""
        if self._shard and self._is_serving():
            self._advance()
            for follower in self._followers.values():
                follower.wake(idle=True)
            if self.slot.routing.successor:
                self._run(self._hand_over)

    def _is_serving(self) -> bool:
        return self._shard is not None and self._id in self.slot.routing.in_sync

    def _required(self) -> list[Follower | None]:
        """The other copies that are in sync or may be by now. An absent one has no follower."""
        joining = (node for node, follower in self._followers.items() if follower.joining)
        nodes = (*self.slot.routing.in_sync, *joining)
        return [self._followers.get(node) for node in nodes if node != self._id]

    def _is_held(self, seq_no: int) -> bool:
        required = self._required()
        if None in required:
            self._run(self._pass_absent_copies)
        return all(it is not None and it.agreed and it.matched >= seq_no for it in required)

    def _advance(self) -> None:
        if self._shard is not None:
            _, synced, checkpoint = self._shard.checkpoints()
            others = (follower.synced if follower else -1 for follower in self._required())
            self.slot.advance(self._shard, max(checkpoint, min([synced, *others])))

    def _run(self, task: Callable[[], None]) -> None:
        """Runs a task in the background, once at a time, and again until it does not fail."""

        def persist() -> None:
            while not self.ended:
                try:
                    task()
                    break
                except Error as error:
                    _log.info("%s: %s", self.slot, error)
                    with self.slot.changed:
                        self.slot.changed.wait_for(lambda: self.ended, _RETRY_SECONDS)
            with self.slot.changed:
                self._tasks.remove(task)
                self.slot.changed.notify_all()

        if task not in self._tasks:
            self._tasks.add(task)
            self.slot.around.threads.spawn(persist)

    def _start(self) -> None:
        slot = self.slot
        with slot.changed:
            slot.changed.wait_for(lambda: not slot.writers)
        try:
            # The lock waits out an append from the last primary, and later ones are refused.
            with slot.files:
                if self.ended:
                    return
                shard = slot.shard()
                shard.set_term(self.term)
        except Error as error:
            _log.warning("the primary of %s failed: %s", slot, error)
            slot.fail(self.term, self._id, self.ticket, error.reason)
            return
        if not slot.routing.in_sync:
            self._change(lambda routing: replace(routing, in_sync=routing.in_sync or (self._id,)))
        with slot.changed:
            if not self.ended:
                self._shard = shard
                self.follow()

    def _pass_absent_copies(self) -> None:
        self._change(lambda it: it.out_of_sync(*(n for n in it.in_sync if n not in it.copies)))

    def _hand_over(self) -> None:
        """No write is admitted by now, so after those under way none is left in doubt."""
        with self.slot.changed:
            self.slot.changed.wait_for(lambda: self.ended or not self._unacknowledged)

        def promote(routing: ShardRouting) -> ShardRouting:
            if routing.successor not in routing.in_sync:
                return routing
            left = routing.without(self._id).out_of_sync(self._id)
            return replace(left, primary=routing.successor, term=routing.term + 1)

        self._change(promote)

    def _change(self, change: Callable[[ShardRouting], ShardRouting]) -> None:
        self.slot.change(self.term, lambda it: change(it) if it.primary == self._id else it)
