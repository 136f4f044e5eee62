"""The loops that keep a node in its cluster: its lease, its view of etcd, and the master's work.

None of them is needed for safety. Two nodes that both think themselves master only propose
changes to the same log, and each change is computed from the state that it follows.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from shoal._cluster.allocation import with_members
from shoal._cluster.etcd.client import Etcd
from shoal._cluster.etcd.presence import LEASE_SECONDS, Presence
from shoal._cluster.etcd.store import EtcdStateStore
from shoal._cluster.network import NetworkTransport
from shoal._cluster.replication.copies import Copies
from shoal._cluster.state import ClusterState, Member
from shoal._errors import Error

_log = logging.getLogger("shoal.cluster")

COMPACT_SECONDS = 3600.0
_TICK_SECONDS = 1.0
_PROBE_SECONDS = 0.25
# A node that answers but cannot reach etcd acts on an ever older state.
_UNLEASED_SECONDS = 3 * LEASE_SECONDS


class Membership:
    def __init__(
        self,
        etcd: Etcd,
        prefix: str,
        presence: Presence,
        store: EtcdStateStore,
        transport: NetworkTransport,
        copies: Copies,
    ) -> None:
        self._etcd = etcd
        self._prefix = prefix
        self._revision = 0
        self._presence = presence
        self._store = store
        self._transport = transport
        self._copies = copies
        self._id = copies.node.id
        self._unleased: dict[Member, float] = {}
        self._probes = ThreadPoolExecutor(16, "shoal-probe")
        self._closed = threading.Event()
        self._etcd_changed = threading.Event()
        self._view_changed = threading.Event()
        transport.on_dead = presence.expel
        self._repeat(self._renew, LEASE_SECONDS / 5)
        self._repeat(self._look, _TICK_SECONDS, self._etcd_changed)
        self._repeat(self._govern, _TICK_SECONDS, self._view_changed)
        self._repeat(self._probe, _PROBE_SECONDS)
        self._repeat(self._compact, COMPACT_SECONDS)
        self._repeat(copies.tick, _TICK_SECONDS)
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def master(self) -> str:
        return self._presence.master

    def close(self) -> None:
        for event in (self._closed, self._etcd_changed, self._view_changed):
            event.set()
        self._probes.shutdown(wait=False, cancel_futures=True)

    def _repeat(
        self, task: Callable[[], None], seconds: float, sooner: threading.Event | None = None
    ) -> None:
        def loop() -> None:
            complaint = None
            while not self._closed.is_set():
                try:
                    task()
                    complaint = None
                except Exception as error:
                    if repr(error) != complaint and not self._closed.is_set():
                        _log.warning("%s", error, exc_info=not isinstance(error, Error))
                    complaint = repr(error)
                if (sooner or self._closed).wait(seconds) and sooner:
                    sooner.clear()

        threading.Thread(target=loop, name=f"shoal-{task.__name__}", daemon=True).start()

    def _compact(self) -> None:
        """etcd keeps every value that it ever held until told otherwise, and stops at its quota."""
        earlier, self._revision = self._revision, self._etcd.get(self._prefix).header.revision
        if earlier and self.master == self._id:
            self._etcd.compact(earlier)

    def _watch(self) -> None:
        for _ in self._etcd.changes(self._prefix):
            self._etcd_changed.set()

    def _renew(self) -> None:
        """A node that has halted must not be taken into a new cluster of the same name."""
        self._store.check_writable()
        self._presence.renew()
        self._etcd_changed.set()

    def _look(self) -> None:
        try:
            self._store.catch_up()
            self._presence.read()
        except Error:
            self._presence.master = ""
            raise
        self._view_changed.set()

    def _probe(self) -> None:
        """The master probes everyone and everyone the master, so that a killed process is found
        out, by its refusing port, long before its lease ends."""
        present, master = self._presence.present, self.master
        watched = [it for id, it in present.items() if id != self._id and master in (id, self._id)]
        list(self._probes.map(self._transport.probe, watched))

    def _govern(self) -> None:
        """A node without a lease stays while it answers: etcd can lose every lease at once."""
        if self.master != self._id:
            return
        state, present = self._copies.announced, self._presence.present
        unleased = {id: it for id, it in state.members.items() if id not in present}
        now = time.monotonic()
        self._unleased = {it: self._unleased.get(it, now) for it in unleased.values()}
        answers = self._probes.map(self._transport.probe, unleased.values())
        members = dict(present)
        for (id, member), answered in zip(unleased.items(), answers, strict=True):
            if answered and now < self._unleased[member] + _UNLEASED_SECONDS:
                members[id] = member

        planned = with_members(state, members, time.time())

        def change(latest: ClusterState) -> ClusterState:
            # Another master has been at work, so what this one saw may be out of date.
            if latest.members != state.members:
                return latest
            return planned if latest is state else with_members(latest, members, time.time())

        if planned is not state:
            self._store.update(change)
