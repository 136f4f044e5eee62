"""The state store of a cluster. Each node also keeps the newest state that it has seen on its own
disk, by which it knows an etcd that was wiped or rolled back, and from which one is rebuilt."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from shoal._cluster.etcd.batching import Batcher
from shoal._cluster.etcd.client import EtcdFull, EtcdUnavailable
from shoal._cluster.etcd.log import Diverged, Head, Page, StateLog
from shoal._errors import BadRequest, Error, Unavailable
from shoal._state.changes import sharing
from shoal._state.cluster_state import MAX_TOMBSTONES, ClusterState, changed_entries
from shoal._state.local_store import LocalStateStore
from shoal._state.store import Change, Listener

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

UPDATE_SECONDS = 20
_START_SECONDS = 60
"""How long a starting node tries to read the next page of the state, or to write the first."""
_RETRY_SECONDS = 0.1


class EtcdStateStore:
    def __init__(self, log: StateLog, disk: LocalStateStore) -> None:
        self._log = log
        self._disk = disk
        self._state = ClusterState("")
        self._head: Head | None = None
        self._recent: deque[Head] = deque(maxlen=4096)
        self._listener: Listener = lambda state: None
        self._reading = threading.Lock()
        self._batcher = Batcher(self._update)
        self._closed = threading.Event()
        self._halted = False

    def join(self) -> None:
        """Founds the cluster with this folder's state, or joins the one that is there."""
        own = self._disk.state
        while (found := self._read_all())[1] is None:
            if own.eras:
                raise BadRequest(
                    "this folder belongs to a cluster, and etcd has none of that name: check "
                    f"--cluster and --etcd. If they are right, {_halted(own)}"
                )
            self._replace_log(None, _new_era(own, own.version + 1))
        state, head = sharing(found[0], own), found[1]
        _check_belongs(own, state)
        self._disk.keep(state)
        self._state, self._head = state, head

    def restore(self) -> None:
        """Makes this folder's state the cluster's, whatever etcd holds. Terms and the version leap
        ahead, past any that were given out after this node last heard."""
        found, head = self._read_all()
        own = self._disk.state
        if not own.eras:
            raise BadRequest(
                "this folder has never been in a cluster, so it has no state to restore"
            )
        if found.uuid != own.uuid and found.indices:
            raise BadRequest("etcd holds another cluster of that name, which has indices")
        if found.uuid == own.uuid and not _is_behind(found, own):
            raise BadRequest(
                "etcd's state is as new as this folder's: start without --restore-state"
            )
        leap = 1000 * (len(found.eras | own.eras))
        indices = {
            name: replace(
                index,
                shards=tuple(replace(shard, term=shard.term + leap) for shard in index.shards),
            )
            for name, index in own.indices.items()
        }
        state = _new_era(replace(own, indices=indices), max(own.version, found.version) + 1_000_000)
        self._replace_log(head, state)

    @property
    def latest(self) -> tuple[ClusterState, Head | None]:
        """The newest state that has been read, with its head."""
        with self._reading:
            return self._state, self._head

    def watch(self, listener: Listener) -> None:
        with self._reading:
            self._listener = listener
            listener(self._state)

    def catch_up(self) -> None:
        """Reads what is new, and tells the listener."""
        with self._reading:
            self.check_writable()
            while not self._follow_page():
                pass

    def update(self, change: Change) -> ClusterState:
        return self._batcher.update(change, UPDATE_SECONDS)

    def check_writable(self) -> None:
        if self._halted:
            raise _halted(self._state)

    def close(self) -> None:
        self._closed.set()
        self._disk.close()

    def _follow_page(self) -> bool:
        """Returns whether the page was the last."""
        try:
            page = self._log.read(self._state, self._head)
            if page.passed and _is_behind(page.state, self._state):
                raise Diverged
        except Diverged:
            _log.error("%s", _halted(self._state))
            self._halted = True
            raise _halted(self._state) from None
        if page.passed:
            self._state, self._head = page.state, page.head
            self._recent += page.passed
            # A full disk must not keep a node from hearing that it is no longer a primary.
            with suppress(Error):
                self._disk.keep(page.state)
            self._listener(page.state)
        return page.is_last

    def _read_all(self) -> tuple[ClusterState, Head | None]:
        page = Page(ClusterState(""), None, [], is_last=False)
        try:
            while not page.is_last:
                page = self._retried(partial(self._log.read, page.state, page.head))
        except Diverged:
            raise Unavailable(
                "the cluster's log in etcd has a gap: if etcd was being restored, start the node "
                "again; if keys were deleted, delete the rest and start it with --restore-state"
            ) from None
        return page.state, page.head

    def _replace_log(self, head: Head | None, state: ClusterState) -> None:
        self._retried(partial(self._log.send, self._log.propose(None, head, state)))

    def _retried(self, call: Callable[[], Answer]) -> Answer:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                return call()
            except EtcdUnavailable as error:
                is_late = time.monotonic() > deadline
                if error.is_refusal or is_late or self._closed.wait(_RETRY_SECONDS):
                    raise

    def _update(self, change: Change, deadline: float) -> ClusterState:
        """A proposal whose fate is unknown is sent again until some change has taken its place."""
        proposal, has_won, full = None, False, None
        while True:
            try:
                self.catch_up()
                with self._reading:
                    before, head = self._state, self._head
                    # A snapshot may have deleted its entry before this node could read it.
                    if has_won or (proposal and proposal.head in self._recent):
                        return before
                if full:
                    break
                if proposal is None or proposal.head.version <= before.version:
                    if (after := change(before)) is before:
                        return before
                    after = replace(after, version=before.version + 1)
                    proposal = self._log.propose(before, head, after)
                has_won = self._log.send(proposal)
            except EtcdFull as error:
                # etcd commits the write that sets off its alarm, and refuses it all the same.
                full = error
            except EtcdUnavailable:
                if time.monotonic() > deadline or self._closed.wait(_RETRY_SECONDS):
                    raise
        raise full


def _new_era(state: ClusterState, version: int) -> ClusterState:
    return replace(state, version=version, eras=state.eras | {str(version): state.version})


def _check_belongs(own: ClusterState, state: ClusterState) -> None:
    if state.uuid != own.uuid and own.eras:
        raise BadRequest(
            "this folder belongs to another cluster than the one of that name in etcd; "
            "if etcd was wiped, start the node with the highest version of the state with "
            f"--restore-state (this one has {own.version})"
        )
    if state.uuid != own.uuid:
        if replace(own, version=0, tombstones={}) != ClusterState(own.uuid):
            raise BadRequest(
                "a folder that holds indices or templates can found a cluster but not join one: "
                "start it first, under a cluster name that is not in use"
            )
    elif _is_behind(state, own):
        raise _halted(own)
    elif not own.eras and any(
        shard.term > 1
        for uuid in own.by_uuid
        if uuid in state.by_uuid
        for shard in state.by_uuid[uuid].shards
    ):
        raise BadRequest(
            "this is an old copy of the folder that founded the cluster, and lacks the writes "
            "since: start the node on an empty folder, or this one under another cluster name"
        )


def _is_behind(state: ClusterState, seen: ClusterState) -> bool:
    """Whether `state` cannot be a successor of one that this node has seen."""
    replaced = filter(None, changed_entries(state.indices, seen.indices).values())
    pairs = ((state.by_uuid.get(index.uuid), index) for index in replaced)
    # A restored state lacks whatever came after the one that it was made from.
    if any(origin < seen.version < int(first) for first, origin in state.eras.items()):
        return True
    return state.version < seen.version or any(
        any(now.term < then.term for now, then in zip(new.shards, old.shards, strict=True))
        if new
        else old.uuid not in state.tombstones and len(state.tombstones) < MAX_TOMBSTONES
        for new, old in pairs
    )


def _halted(seen: ClusterState) -> Error:
    return Unavailable(
        "etcd has been wiped or rolled back, so this node takes no writes and deletes nothing. "
        f"It has version {seen.version} of the cluster's state: stop all nodes, and start the one "
        "with the highest version with --restore-state",
        type="cluster_block_exception",
    )
