"""The primary's side of one replica: it builds the copy if need be, and then feeds it the log.

One task at a time does the sending, so writes that arrive meanwhile travel together.
"""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from msgspec.structs import replace

from shoal import _core
from shoal._cluster.deadlines import STALL_SECONDS
from shoal._cluster.replication import replica
from shoal._cluster.replication.slot import ReplicaAddress, ReplicaHost, Slot
from shoal._cluster.threads import as_error, surviving
from shoal._errors import Error, NodeUnreachable, OutcomeUnknown, ShardUnavailable
from shoal._node.files import reporting
from shoal._records.shard import TermStart
from shoal._state.cluster_state import Copy, ShardRouting

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

CHUNK_BYTES = 4 << 20
_FEW_OPERATIONS = 100
_RETRY_SECONDS = 0.25
# The master needs half of this to remove a node that is cut off. A primary that dropped its
# replicas sooner, when it is that node itself, would leave no copy that could be promoted.
_CONTACT_SECONDS = 5
# A step of a recovery for which no write waits may take this long, and installing files more.
_RECOVERY_SECONDS = 60
_CHECKED_BYTES_PER_SECOND = 2 << 20


class LogShipper:
    """Sends the log to one replica. The lock `slot.changed` guards its fields."""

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
        """Whether the copy's history is known to be a prefix of the primary's."""
        self.matched = -1
        """The last sequence number that the replica is known to have."""
        self.synced = -1
        """The last sequence number that the replica has reported as synced."""
        self.joining = False
        """Whether writes wait for it although it may not be in `in_sync` yet."""
        self.dropped = False
        self._joins_at: int | None = None
        self._told_checkpoint = -1
        self._sending = False
        self._has_sent_files = False
        self._idle = False
        self._complaint = ""
        self._unanswered_since: float | None = None

    def wake(self, *, idle: bool = False) -> None:
        """Starts sending if there is anything to send. The caller holds `slot.changed`. With
        `idle`, a request is sent even if it only updates checkpoints."""
        self._idle |= idle
        if not self._sending and self._has_work():
            self._sending = self._slot.context.threads.spawn(self._send)

    def _has_work(self) -> bool:
        if self.dropped:
            return False
        if not self.agreed or self._recovering:
            return True
        primary = self._shard.checkpoints()
        behind = self.synced < self.matched or self._told_checkpoint < primary.global_checkpoint
        return self.matched < primary.max_seq_no or (self._idle and behind)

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
            except Exception as exception:
                with surviving():
                    self._fail(as_error(exception))
                with self._slot.changed:
                    self._slot.changed.wait_for(lambda: self.dropped, _RETRY_SECONDS)

    def _fail(self, error: Error) -> None:
        """Unassigns the replica after an error. If etcd does not confirm that, sending resumes."""
        slot = self._slot
        # If the primary itself has failed, it will be replaced, and the replica is not to blame.
        if self.dropped or self._shard.failure or slot.context.watchdog.stall:
            return
        since, now = self._unanswered_since, slot.context.threads.monotonic()
        is_recent = since is not None and now < since + _CONTACT_SECONDS
        if is_recent and isinstance(error, NodeUnreachable | OutcomeUnknown):
            return
        if error.reason != self._complaint:
            member = slot.context.announced.members.get(self._node)
            name = member.name if member else self._node
            _log.warning("the copy of %s on [%s] failed: %s", slot, name, error)
        self._complaint = error.reason
        slot.fail(self._term, self._node, self.ticket, error.reason)

    def _agree(self) -> None:
        """Finds where the replica's history matches the primary's, or else sends it the files."""
        # Read first: if the present term is not in the list, none of its operations is below this.
        first = self._shard.checkpoints().max_seq_no + 1
        terms = self._shard.terms()
        if not terms or terms[-1].term != self._term:
            terms.append(TermStart(self._term, first))
        is_awaited = self._node in self._slot.routing.in_sync
        point = self._call(
            replica.agree, terms, timeout=STALL_SECONDS if is_awaited else _RECOVERY_SECONDS
        )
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
            slot.change(
                self._term,
                lambda routing: routing.out_of_sync(self._node) if routing.primary else routing,
            )
        if self._node in slot.routing.in_sync:
            raise ShardUnavailable("the primary has changed")
        # Pieces of two transfers must not mix, so another needs a new ticket.
        if self._has_sent_files:
            raise ShardUnavailable("the transfer of its files was cut short")
        self._has_sent_files = True
        name = f"{slot.number}.to-{self._node}-{self._term}-{self.ticket}"
        folder = slot.context.node.folder.staging(slot.index.uuid, name)
        try:
            self._shard.backup(str(folder))
            with reporting("read", folder):
                size = sum(map(self._send_file, sorted(folder.iterdir())))
            timeout = _RECOVERY_SECONDS + size // _CHECKED_BYTES_PER_SECOND
            return self._call(replica.install, timeout=timeout)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _send_file(self, path: Path) -> int:
        """Returns its size."""
        sent = 0
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                self._call(replica.receive, path.name, sent, chunk, timeout=_RECOVERY_SECONDS)
                sent += len(chunk)
        return sent

    def _append(self) -> None:
        checkpoint = self._shard.checkpoints().global_checkpoint
        if (chunk := self._shard.read_log(self.matched, CHUNK_BYTES)) is None:
            raise ShardUnavailable("it fell behind by more than the translog that is retained")
        records, last = chunk.records, chunk.last_seq_no
        synced = self._call(replica.append, records, min(checkpoint, last))
        with self._slot.changed:
            self.matched, self.synced = last, min(synced, last)
            self._told_checkpoint = min(checkpoint, last)
            if not records or len(records) < CHUNK_BYTES // 2:
                self._begin_joining()
            self._slot.changed.notify_all()

    def _begin_joining(self) -> None:
        """From here on every write waits for this copy. No earlier write is past `_joins_at`."""
        if self._recovering and not self.joining:
            self.joining, self._joins_at = True, self._shard.checkpoints().max_seq_no

    def _join_when_caught_up(self) -> None:
        if self._joins_at is not None and self.matched >= self._joins_at:
            self._call(replica.refresh)
            # Joining has its own thread, so that writes go on while etcd is down.
            self._recovering = not self._slot.context.threads.spawn(self._join)

    def _join(self) -> None:
        def start(routing: ShardRouting) -> ShardRouting:
            copy = routing.copies.get(self._node)
            if not (routing.primary and copy and copy.ticket == self.ticket and copy.recovering):
                return routing
            return replace(
                routing,
                in_sync=tuple(dict.fromkeys((*routing.in_sync, self._node))),
                copies=routing.copies | {self._node: replace(copy, recovering=False)},
                away={
                    node: absence for node, absence in routing.away.items() if node != self._node
                },
            )

        while not self.dropped:
            with surviving():
                return self._slot.change(self._term, start)
            with self._slot.changed:
                self._slot.changed.wait_for(lambda: self.dropped, _RETRY_SECONDS)
        return None

    def _call(
        self,
        handler: Callable[[ReplicaHost, ReplicaAddress, *Arguments], Answer],
        *arguments: *Arguments,
        timeout: float = STALL_SECONDS,
    ) -> Answer:
        slot, context = self._slot, self._slot.context
        if self.dropped:
            raise ShardUnavailable("the copy is no longer assigned")
        # Read after the operations were, so that it covers the mapping which they were parsed by.
        index = context.announced.by_uuid.get(slot.index.uuid, slot.index)
        address = ReplicaAddress(
            index.uuid, slot.number, self._term, self.ticket, index.mapping_version
        )
        if self._unanswered_since is None:
            self._unanswered_since = context.threads.monotonic()
        answer = context.transport.call(self._node, handler, address, *arguments, timeout=timeout)
        self._unanswered_since = None
        return answer
