"""The primary's side of one replica: it builds the copy if need be, and then feeds it the log.

One task at a time does the sending, so writes that arrive meanwhile travel together.
"""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from msgspec.structs import replace

from shoal import _core
from shoal._cluster.replication import replica
from shoal._cluster.replication.slot import Slot
from shoal._cluster.state import Copy, ShardRouting
from shoal._errors import Error, ShardUnavailable
from shoal._node.files import reporting
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

CHUNK_BYTES = 4 << 20
_FEW_OPERATIONS = 100
_RETRY_SECONDS = 0.25


class Follower:
    """Its fields are guarded by the slot's condition."""

    def __init__(
        self, slot: Slot, shard: _core.shard.Shard, term: int, node: str, copy: Copy
    ) -> None:
        self._slot = slot
        self._shard = shard
        self._term = term
        self._node = node
        self._recovering = copy.recovering
        self.ticket = copy.ticket
        self.agreed = False
        """Whether the copy's history is known to be a beginning of the primary's."""
        self.matched = -1
        self.synced = -1
        self.joining = False
        """Whether writes wait for it although it may not be in `in_sync` yet."""
        self.dropped = False
        self._joins_at: int | None = None
        self._told_checkpoint = -1
        self._sending = False
        self._has_sent_files = False
        self._idle = False
        self._complaint = ""

    def wake(self, *, idle: bool = False) -> None:
        """Starts sending if there is anything to send, with the condition held. When `idle`, a
        checkpoint is worth a request of its own."""
        self._idle |= idle
        if not self._sending and self._has_work():
            self._sending = True
            self._slot.around.threads.spawn(self._send)

    def _has_work(self) -> bool:
        if self.dropped:
            return False
        if not self.agreed or self._recovering:
            return True
        newest, _, checkpoint = self._shard.checkpoints()
        behind = self.synced < self.matched or self._told_checkpoint < checkpoint
        return self.matched < newest or (self._idle and behind)

    def _send(self) -> None:
        while True:
            try:
                with self._slot.changed:
                    if not self._has_work():
                        self._sending = False
                        return
                    self._idle = False
                if not self.agreed:
                    self._agree()
                self._append()
                if self._recovering:
                    self._join_when_caught_up()
            except Error as error:
                self._fail(error)

    def _fail(self, error: Error) -> None:
        """If etcd does not confirm the removal, the copy is tried again, and may yet answer."""
        slot = self._slot
        # A primary that cannot read its own log gives way, and must not take a sound copy along.
        if not self.dropped and not self._shard.failure:
            if error.reason != self._complaint:
                member = slot.around.announced.members.get(self._node)
                name = member.name if member else self._node
                _log.warning("the copy of %s on [%s] failed: %s", slot, name, error)
            self._complaint = error.reason
            with suppress(Error):
                slot.fail(self._term, self._node, self.ticket, error.reason)
        with slot.changed:
            slot.changed.wait_for(lambda: self.dropped, _RETRY_SECONDS)

    def _agree(self) -> None:
        # Read first: if the present term is not in the list, none of its operations is below this.
        first = self._shard.checkpoints()[0] + 1
        terms = self._shard.terms()
        if not terms or terms[-1][0] != self._term:
            terms.append((self._term, first))
        point = self._call(replica.agree, terms)
        # Files are quicker than the whole log, which would have to be indexed again.
        is_empty = point == -1 and first > _FEW_OPERATIONS and self._recovering
        if point is None or is_empty or self._shard.read_log(point, 1) is None:
            if not self._recovering:
                raise ShardUnavailable("its history has parted too far from the primary's")
            point = self._send_files()
        with self._slot.changed:
            self.agreed, self.matched = True, point

    def _send_files(self) -> int:
        slot = self._slot
        # A copy must not be promoted while its files are replaced.
        if self._node in slot.routing.in_sync:
            slot.change(self._term, lambda it: it.out_of_sync(self._node) if it.primary else it)
        if self._node in slot.routing.in_sync:
            raise ShardUnavailable("the primary has changed")
        # Pieces of two transfers must not mix, so another needs a new ticket.
        if self._has_sent_files:
            raise ShardUnavailable("the transfer of its files was cut short")
        self._has_sent_files = True
        name = f"{slot.number}.to-{self._node}-{self._term}-{self.ticket}"
        folder = slot.around.node.folder.staging(slot.index.uuid, name)
        try:
            self._shard.backup(str(folder))
            with reporting("read", folder):
                for path in sorted(folder.iterdir()):
                    with path.open("rb") as file:
                        while chunk := file.read(CHUNK_BYTES):
                            self._call(replica.receive, path.name, file.tell() - len(chunk), chunk)
            return self._call(replica.install)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _append(self) -> None:
        checkpoint = self._shard.checkpoints()[2]
        if (read := self._shard.read_log(self.matched, CHUNK_BYTES)) is None:
            raise ShardUnavailable("it fell behind by more than the translog that is retained")
        records, last = read
        synced = self._call(replica.append, records, min(checkpoint, last))
        with self._slot.changed:
            self.matched, self.synced = last, min(synced, last)
            self._told_checkpoint = min(checkpoint, last)
            if not records or len(records) < CHUNK_BYTES // 2:
                self._begin_joining()
            self._slot.changed.notify_all()

    def _begin_joining(self) -> None:
        """From here on every write waits for this copy, and each earlier one is below the mark."""
        if self._recovering and not self.joining:
            self.joining, self._joins_at = True, self._shard.checkpoints()[0]

    def _join_when_caught_up(self) -> None:
        if self._joins_at is not None and self.matched >= self._joins_at:
            self._call(replica.refresh)
            self._recovering = False
            # Apart from the sending, so that writes go on while etcd is down.
            self._slot.around.threads.spawn(self._join)

    def _join(self) -> None:
        def start(routing: ShardRouting) -> ShardRouting:
            copy = routing.copies.get(self._node)
            if not (routing.primary and copy and copy.ticket == self.ticket and copy.recovering):
                return routing
            return replace(
                routing,
                in_sync=tuple(dict.fromkeys((*routing.in_sync, self._node))),
                copies=routing.copies | {self._node: replace(copy, recovering=False)},
                away={node: it for node, it in routing.away.items() if node != self._node},
            )

        while not self.dropped:
            with suppress(Error):
                return self._slot.change(self._term, start)
            with self._slot.changed:
                self._slot.changed.wait_for(lambda: self.dropped, _RETRY_SECONDS)
        return None

    def _call(
        self, handler: Callable[[Node, replica.Order, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer:
        slot, around = self._slot, self._slot.around
        if self.dropped:
            raise ShardUnavailable("the copy is no longer assigned")
        # Read after the operations were, so that it covers the mapping which they were parsed by.
        index = around.announced.by_uuid.get(slot.index.uuid, slot.index)
        order = replica.Order(
            index.uuid, slot.number, self._term, self.ticket, index.mapping_version
        )
        return around.transport.call(self._node, handler, order, *arguments)
