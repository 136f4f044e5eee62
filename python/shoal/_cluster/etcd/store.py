"""The state store of a cluster. Each node also keeps the newest state that it has seen on its own
disk, by which it knows an etcd that was wiped or rolled back, and from which one is rebuilt."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from contextlib import suppress

from msgspec.structs import replace

from shoal._cluster.etcd.client import EtcdUnavailable
from shoal._cluster.etcd.log import Diverged, Head, StateLog
from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.state import MAX_TOMBSTONES, ClusterState
from shoal._cluster.store import Change, Listener
from shoal._errors import BadRequest, Error, Unavailable

_log = logging.getLogger("shoal.cluster")

UPDATE_SECONDS = 20
_RETRY_SECONDS = 0.1


class EtcdStateStore:
    def __init__(self, log: StateLog, disk: LocalStateStore) -> None:
        self._log = log
        self._disk = disk
        self._state = ClusterState("")
        self._head: Head | None = None
        self._recent: deque[Head] = deque(maxlen=1024)
        self._listener: Listener = lambda state: None
        self._reading = threading.Lock()
        self._updating = threading.Lock()
        self._closed = threading.Event()
        self._halted = False

    def join(self) -> None:
        """Founds the cluster with this folder's state, or joins the one that is there."""
        own = self._disk.state
        while (found := self._log.read(ClusterState(""), None))[1] is None:
            if own.eras:
                raise BadRequest(
                    "this folder belongs to a cluster, and etcd has none of that name: check "
                    f"--cluster and --etcd. If they are right, {_halted(own)}"
                )
            self._log.send(self._log.propose(None, None, _new_era(own, own.version + 1)))
        state, head, _ = found
        _check_belongs(own, state)
        self._disk.keep(state)
        self._state, self._head = state, head

    def restore(self) -> None:
        """Makes this folder's state the cluster's, whatever etcd holds. Terms and the version leap
        ahead, past any that were given out after this node last heard."""
        found, head, _ = self._log.read(ClusterState(""), None)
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
                index, shards=tuple(replace(it, term=it.term + leap) for it in index.shards)
            )
            for name, index in own.indices.items()
        }
        state = _new_era(replace(own, indices=indices), max(own.version, found.version) + 1_000_000)
        self._log.send(self._log.propose(None, head, state))

    def watch(self, listener: Listener) -> None:
        with self._reading:
            self._listener = listener
            listener(self._state)

    def catch_up(self) -> None:
        """Reads what is new, and tells the listener."""
        with self._reading:
            self.check_writable()
            try:
                state, head, passed = self._log.read(self._state, self._head)
                if passed and _is_behind(state, self._state):
                    raise Diverged
            except Diverged:
                _log.error("%s", _halted(self._state))
                self._halted = True
                raise _halted(self._state) from None
            if passed:
                self._state, self._head = state, head
                self._recent += passed
                # A full disk must not keep a node from hearing that it is no longer a primary.
                with suppress(Error):
                    self._disk.keep(state)
                self._listener(state)

    def update(self, change: Change) -> ClusterState:
        deadline = time.monotonic() + UPDATE_SECONDS
        if not self._updating.acquire(timeout=UPDATE_SECONDS):
            raise EtcdUnavailable("etcd does not answer, so the cluster's state cannot change")
        try:
            return self._update(change, deadline)
        finally:
            self._updating.release()

    def check_writable(self) -> None:
        if self._halted:
            raise _halted(self._state)

    def close(self) -> None:
        self._closed.set()
        self._disk.close()

    def _update(self, change: Change, deadline: float) -> ClusterState:
        """A proposal whose fate is unknown is sent again until some change has taken its place."""
        proposal, has_won = None, False
        while True:
            try:
                self.catch_up()
                with self._reading:
                    before, head = self._state, self._head
                    # A snapshot may have deleted its entry before this node could read it.
                    if has_won or (proposal and proposal.head in self._recent):
                        return before
                if proposal is None or proposal.head.version <= before.version:
                    if (after := change(before)) is before:
                        return before
                    after = replace(after, version=before.version + 1)
                    proposal = self._log.propose(before, head, after)
                has_won = self._log.send(proposal)
            except EtcdUnavailable:
                if time.monotonic() > deadline or self._closed.wait(_RETRY_SECONDS):
                    raise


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
        it.term > 1
        for uuid in own.by_uuid
        if uuid in state.by_uuid
        for it in state.by_uuid[uuid].shards
    ):
        raise BadRequest(
            "this is an old copy of the folder that founded the cluster, and lacks the writes "
            "since: start the node on an empty folder, or this one under another cluster name"
        )


def _is_behind(state: ClusterState, seen: ClusterState) -> bool:
    """Whether `state` cannot be a successor of one that this node has seen."""
    pairs = ((state.by_uuid.get(uuid), index) for uuid, index in seen.by_uuid.items())
    # A restored state lacks whatever came after the one that it was made from.
    if any(origin < seen.version < int(first) for first, origin in state.eras.items()):
        return True
    return state.version < seen.version or any(
        any(now.term < then.term for now, then in zip(new.shards, old.shards, strict=True))
        if new
        else old.uuid not in state.tombstones and len(state.tombstones) < MAX_TOMBSTONES
        for new, old in pairs
        if new is not old
    )


def _halted(seen: ClusterState) -> Error:
    return Unavailable(
        "etcd has been wiped or rolled back, so this node takes no writes and deletes nothing. "
        f"It has version {seen.version} of the cluster's state: stop all nodes, and start the one "
        "with the highest version with --restore-state",
        type="cluster_block_exception",
    )
