"""The cluster state in etcd: a log of changes, to which one compare-and-set on `head` appends.

So changes are serial, whichever keys they touch, and a reader needs no watch to be right. The first
entry is a whole state. A snapshot makes a later entry whole and deletes those before it; it leaves
`head` alone, so no change waits for it.

No request carries more than one part, and each entry names its parent's nonce. So the log is read
in pages at no fixed revision, and neither a snapshot nor a compaction can fail a reader for good.
"""

from __future__ import annotations

import zlib
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shoal._cluster.etcd.client import Etcd, EtcdUnavailable, after, delete, exists, holds, put
from shoal._node.folder import random_id
from shoal._state.changes import applied, difference, sharing, snapshot
from shoal._state.cluster_state import ClusterState

_PART_BYTES = 512 << 10
"""A third of etcd's default limit on one request."""
_ENTRY_OVERHEAD_BYTES = 256
"""About what an entry's key and the new `head` take."""
_LEAST_BACKLOG_BYTES = 256 << 10
_FIRST_PAGE_ENTRIES = 16
_MOST_PAGE_ENTRIES = 1024


class Head(Struct, frozen=True, omit_defaults=True):
    uuid: str
    version: int
    nonce: str
    """A random value for each change, so that its writer can tell it from a rival's."""
    written: int = 0
    """The bytes of all changes up to this one. The first release did not count them."""


class _Entry(Struct, frozen=True, omit_defaults=True):
    head: Head
    parent: str
    """The nonce of the change before this one."""
    whole: bool
    parts: int
    data: bytes
    size: int = 0
    """The bytes of the data, or of all parts. The first release did not count them."""
    snapshot: str = ""
    """The id of the snapshot that has the parts, if one has replaced the change."""


class Proposal(Struct, frozen=True):
    """A change, ready to be sent until it is known to have won or lost."""

    head: Head
    unsent_parts: list[Any]
    conditions: list[Any]
    operations: list[Any]


class Page(Struct, frozen=True):
    state: ClusterState
    head: Head | None
    """That of `state`, or `None` if etcd has no such cluster."""
    passed: list[Head]
    is_last: bool


class Diverged(Exception):
    """etcd holds another history than the one that the reader has followed."""


class StateLog:
    """One thread at a time may `read`."""

    def __init__(self, etcd: Etcd, prefix: str) -> None:
        self._etcd = etcd
        self._prefix = prefix
        self._page_entries = _FIRST_PAGE_ENTRIES
        self._parts_read: dict[str, list[bytes]] = {}
        """The parts so far of the entry that is being read, from which another try goes on."""
        self._snapshot_at = 0

    def read(self, state: ClusterState, known: Head | None) -> Page:
        """The next page of changes after a state that is `known` already."""
        found = self._etcd.get(self._prefix + "head")
        newest = msgspec.json.decode(found.kvs[0].value, type=Head) if found.kvs else None
        if newest == known:
            return Page(state, known, [], True)
        if not newest or (known and (newest.uuid != known.uuid or newest.version <= known.version)):
            raise Diverged
        passed: list[Head] = []
        for entry in self._entries(known, newest):
            follows = known is not None and entry.head.version == known.version + 1
            if not (entry.parent == known.nonce if known and follows else entry.whole):
                raise Diverged
            try:
                data = self._data(entry)
            except EtcdUnavailable:
                if not passed:
                    raise
                break
            if entry.whole:
                state = sharing(applied(ClusterState(""), data), state)
            else:
                state = applied(state, data)
            known = entry.head
            passed.append(known)
        if not passed:
            raise Diverged
        return Page(state, known, passed, passed[-1].version >= newest.version)

    def propose(
        self, before: ClusterState | None, head: Head | None, state: ClusterState
    ) -> Proposal:
        """Without a state `before`, the proposal replaces the whole log."""
        data = zlib.compress(difference(before, state) if before else snapshot(state), 1)
        written = (head.written if head else 0) + len(data) + _ENTRY_OVERHEAD_BYTES
        new = Head(state.uuid, state.version, random_id(), written)
        own = self._parts("parts", new.version, new.nonce)
        parts = _split(own, data) if len(data) > _PART_BYTES else []
        parent = head.nonce if head else ""
        entry = _Entry(new, parent, before is None, len(parts), b"" if parts else data, len(data))
        operations = [
            put(self._prefix + "head", msgspec.json.encode(new)),
            put(self._key("log", new.version), msgspec.msgpack.encode(entry)),
            # Rivals for this version may have sent parts, and can send no more.
            delete(self._key("parts", new.version if before else 0), own),
            delete(after(own), self._key("parts", new.version + 1)),
        ]
        if before is None:
            operations += [self._delete_before("log", new.version), self._delete_from("snapshots")]
        unchanged = holds(self._prefix + "head", msgspec.json.encode(head) if head else None)
        return Proposal(new, parts, [unchanged], operations)

    def send(self, proposal: Proposal) -> bool:
        """Returns true if the proposal was committed. Otherwise only a later `read` tells."""
        while proposal.unsent_parts:
            if not self._etcd.transact(proposal.conditions, proposal.unsent_parts[-1:]):
                return False
            proposal.unsent_parts.pop()
        return self._etcd.transact(proposal.conditions, proposal.operations)

    def needs_snapshot(self, head: Head) -> bool:
        """Whether the changes up to `head` outweigh the whole state that they follow. So snapshots
        add to a change no more than a multiple of its own bytes, however large the state is."""
        if head.written < self._snapshot_at or not (found := self._first_entry()):
            return False
        first = found[0]
        if first.size:
            self._snapshot_at = first.head.written + max(first.size, _LEAST_BACKLOG_BYTES)
        return head.version > first.head.version and head.written >= self._snapshot_at

    def snapshot(self, state: ClusterState, head: Head) -> None:
        """Replaces the log up to `head` by its state, unless a rival has been quicker."""
        key, first = self._key("log", head.version), self._first_entry()
        pairs = self._etcd.get(key).kvs
        if not (first and pairs):
            return
        entry = msgspec.msgpack.decode(pairs[0].value, type=_Entry)
        if entry.head != head or first[0].head.version >= head.version:
            return
        # Whatever is later than the snapshot in use was left by a try that failed, or by a rival.
        unfinished = self._delete_from("snapshots", first[0].head.version + 1)
        if not self._etcd.transact([first[1]], [unfinished]):
            return
        data, id = zlib.compress(snapshot(state), 1), random_id()
        own = self._parts("snapshots", head.version, id)
        parts = _split(own, data)
        for part in parts:
            self._etcd.transact([], [part])
        whole = replace(entry, whole=True, parts=len(parts), data=b"", size=len(data), snapshot=id)
        operations = [
            put(key, msgspec.msgpack.encode(whole)),
            self._delete_before("log", head.version),
            self._delete_before("parts", head.version + 1),
            delete(self._key("snapshots", 0), own),
            delete(after(own), self._key("snapshots", head.version + 1)),
        ]
        # A rival that has deleted any of the parts has deleted the first.
        self._etcd.transact([holds(key, pairs[0].value), exists(_part(own, 0))], operations)

    def _entries(self, known: Head | None, newest: Head) -> list[_Entry]:
        """etcd limits a page by its keys and not its bytes, so the limit follows the last page."""
        start = self._key("log", known.version + 1 if known else 0)
        size = newest.written - known.written if known and known.written else _PART_BYTES
        end, limit = after(self._prefix + "log/"), self._page_entries
        self._page_entries = max(limit // 8, 1)
        pairs = self._etcd.get(start, end, limit=limit, size=min(size, _PART_BYTES)).kvs
        if (size := sum(len(pair.value) for pair in pairs)) > _PART_BYTES:
            self._page_entries = max(len(pairs) * _PART_BYTES // size, 1)
        else:
            self._page_entries = min(max(limit, 2 * len(pairs)), _MOST_PAGE_ENTRIES)
        return [msgspec.msgpack.decode(pair.value, type=_Entry) for pair in pairs]

    def _first_entry(self) -> tuple[_Entry, Any] | None:
        """The entry, and the condition that it is still there."""
        end = after(self._prefix + "log/")
        for pair in self._etcd.get(self._key("log", 0), end, limit=1, size=_PART_BYTES).kvs:
            entry = msgspec.msgpack.decode(pair.value, type=_Entry)
            return entry, holds(pair.key.decode(), pair.value)
        return None

    def _data(self, entry: _Entry) -> bytes:
        if not entry.parts:
            return zlib.decompress(entry.data)
        folder = "snapshots" if entry.snapshot else "parts"
        prefix = self._parts(folder, entry.head.version, entry.snapshot or entry.head.nonce)
        parts = self._parts_read.get(prefix, [])
        self._parts_read = {prefix: parts}
        while len(parts) < entry.parts:
            key = _part(prefix, len(parts))
            if not (pairs := self._etcd.get(key, size=_PART_BYTES).kvs):
                raise EtcdUnavailable(f"etcd no longer has {key}, a part of the cluster's state")
            parts.append(pairs[0].value)
        self._parts_read = {}
        return zlib.decompress(b"".join(parts))

    def _delete_before(self, folder: str, version: int) -> Any:
        return delete(self._key(folder, 0), self._key(folder, version))

    def _delete_from(self, folder: str, version: int = 0) -> Any:
        return delete(self._key(folder, version), after(f"{self._prefix}{folder}/"))

    def _key(self, folder: str, version: int) -> str:
        return f"{self._prefix}{folder}/{version:020}"

    def _parts(self, folder: str, version: int, id: str) -> str:
        return f"{self._key(folder, version)}/{id}/"


def _part(prefix: str, number: int) -> str:
    return f"{prefix}{number:06}"


def _split(prefix: str, data: bytes) -> list[Any]:
    starts = enumerate(range(0, len(data), _PART_BYTES))
    return [put(_part(prefix, number), data[at : at + _PART_BYTES]) for number, at in starts]
