"""The cluster state in etcd: a log of changes, to which one compare-and-set on `head` appends.

So changes are serial, whichever keys they touch, and a reader needs no watch to be right.
"""

from __future__ import annotations

import zlib
from typing import Any

import msgspec
from msgspec import Struct

from shoal._cluster.changes import applied, difference, snapshot
from shoal._cluster.etcd.client import Etcd, after, delete, holds, put
from shoal._cluster.state import ClusterState
from shoal._node.folder import random_id

_PART_BYTES = 512 << 10
_SNAPSHOT_EVERY = 256


class Head(Struct, frozen=True):
    uuid: str
    version: int
    nonce: str
    """Random for each change, so that its writer can tell it from a rival's."""


class _Entry(Struct, frozen=True):
    head: Head
    parent: str
    """The nonce before it."""
    whole: bool
    parts: int
    data: bytes


class Proposal(Struct, frozen=True):
    """A change, ready to be sent until it is known to have won or lost."""

    head: Head
    staged: list[Any]
    conditions: list[Any]
    operations: list[Any]


class Diverged(Exception):
    """etcd holds another history than the one that the reader has followed."""


class StateLog:
    def __init__(self, etcd: Etcd, prefix: str) -> None:
        self._etcd = etcd
        self._prefix = prefix

    def read(
        self, state: ClusterState, known: Head | None
    ) -> tuple[ClusterState, Head | None, list[Head]]:
        """The newest state, from one that is `known` already; its head; and those passed."""
        found = self._etcd.get(self._prefix + "head")
        head = msgspec.json.decode(found.kvs[0].value, type=Head) if found.kvs else None
        if head == known:
            return state, head, []
        if known and (not head or head.uuid != known.uuid or head.version <= known.version):
            raise Diverged
        revision, passed = found.header.revision, []
        start = self._key("log", known.version + 1 if known else 0)
        for pair in self._etcd.get(start, after(self._prefix + "log/"), revision).kvs:
            entry = msgspec.msgpack.decode(pair.value, type=_Entry)
            follows = known is not None and entry.head.version == known.version + 1
            if not (entry.parent == known.nonce if known and follows else entry.whole):
                raise Diverged
            base = ClusterState("") if entry.whole else state
            state, known = applied(base, self._data(entry, revision)), entry.head
            passed.append(known)
        return state, head, passed

    def propose(
        self, before: ClusterState | None, head: Head | None, state: ClusterState
    ) -> Proposal:
        """Without a state `before`, it replaces the whole log."""
        new = Head(state.uuid, state.version, random_id())
        whole = before is None or state.version % _SNAPSHOT_EVERY == 0
        data = zlib.compress(
            difference(before, state) if before and not whole else snapshot(state), 1
        )
        staged: list[Any] = []
        if len(data) > _PART_BYTES:
            for start in range(0, len(data), _PART_BYTES):
                key = f"{self._parts(new)}{len(staged):06}"
                staged.append(put(key, data[start : start + _PART_BYTES]))
        entry = _Entry(new, head.nonce if head else "", whole, len(staged), b"" if staged else data)
        operations = [
            put(self._prefix + "head", msgspec.json.encode(new)),
            put(self._key("log", new.version), msgspec.msgpack.encode(entry)),
        ]
        if whole:
            operations += (
                delete(self._key(it, 0), self._key(it, new.version)) for it in ("log", "parts")
            )
        unchanged = holds(self._prefix + "head", msgspec.json.encode(head) if head else None)
        return Proposal(new, staged, [unchanged], operations)

    def send(self, proposal: Proposal) -> bool:
        """True if it has won. Otherwise only a later `read` tells."""
        for part in proposal.staged:
            self._etcd.transact(proposal.conditions, [part])
        return self._etcd.transact(proposal.conditions, proposal.operations)

    def _data(self, entry: _Entry, revision: int) -> bytes:
        if not entry.parts:
            return zlib.decompress(entry.data)
        prefix = self._parts(entry.head)
        pairs = self._etcd.get(prefix, after(prefix), revision).kvs
        return zlib.decompress(b"".join(pair.value for pair in pairs))

    def _key(self, folder: str, version: int) -> str:
        return f"{self._prefix}{folder}/{version:020}"

    def _parts(self, head: Head) -> str:
        return f"{self._key('parts', head.version)}/{head.nonce}/"
