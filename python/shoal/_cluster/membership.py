"""The loops that keep a node in its cluster: its lease, its view of etcd, and the master's work.

None of them is needed for safety. Two nodes that both think themselves master only propose
changes to the same log, and each change is computed from the state that it follows.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from shoal._cluster.allocation import Allocator
from shoal._cluster.coordinator import ClusterCoordinator
from shoal._cluster.eligibility import Report, eligible_members
from shoal._cluster.etcd.client import Etcd
from shoal._cluster.etcd.presence import LEASE_SECONDS, Presence
from shoal._cluster.etcd.store import EtcdStateStore
from shoal._cluster.etcd.upkeep import Upkeep
from shoal._cluster.failure_detector import PROBE_SECONDS, FailureDetector
from shoal._cluster.network import NetworkTransport
from shoal._errors import Error
from shoal._state.cluster_state import ClusterState, Member

_log = logging.getLogger("shoal.cluster")

_TICK_SECONDS = 1.0
_RENEW_SECONDS = 0.5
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
        coordinator: ClusterCoordinator,
    ) -> None:
        self._etcd = etcd
        self._prefix = prefix
        self._upkeep = Upkeep(etcd, prefix, store)
        self._allocator = Allocator()
        self._presence = presence
        self._store = store
        self._copies = coordinator.copies
        self._id = coordinator.node.id
        self._unleased: dict[Member, float] = {}
        self._has_state = True
        """Whether the last read of the state succeeded."""
        self._detector = FailureDetector(self._id, presence, transport)
        self._closed = threading.Event()
        self._state_changed = threading.Event()
        self._presence_changed = threading.Event()
        self._view_changed = threading.Event()
        transport.on_dead = self._detector.suspect
        self._repeat(self._renew, _RENEW_SECONDS)
        self._repeat(self._watch, _TICK_SECONDS)
        self._repeat(self._read_state, _TICK_SECONDS, self._state_changed)
        self._repeat(self._read_presence, _TICK_SECONDS, self._presence_changed)
        self._repeat(self._report, PROBE_SECONDS, self._detector.news)
        self._repeat(self._act_as_master, _TICK_SECONDS, self._view_changed)
        self._repeat(self._keep_up_etcd, _TICK_SECONDS)
        for task in coordinator.periodic_tasks():
            self._repeat(task, _TICK_SECONDS)

    @property
    def master(self) -> str:
        return self._presence.view.master

    def close(self) -> None:
        self._closed.set()
        self._detector.close()
        for event in (self._state_changed, self._presence_changed, self._view_changed):
            event.set()

    def _repeat(
        self, task: Callable[[], None], seconds: float, sooner: threading.Event | None = None
    ) -> None:
        def loop() -> None:
            complaint = None
            while not self._closed.is_set():
                try:
                    task()
                    complaint = None
                except BaseException as error:
                    if repr(error) != complaint and not self._closed.is_set():
                        _log.warning("%s", error, exc_info=not isinstance(error, Error))
                    complaint = repr(error)
                if (sooner or self._closed).wait(seconds) and sooner:
                    sooner.clear()

        threading.Thread(target=loop, name=f"shoal-{task.__name__}", daemon=True).start()

    def _keep_up_etcd(self) -> None:
        self._upkeep.tick(is_master=self.master == self._id)

    def _watch(self) -> None:
        # A watch is sent every value in its range, so the range ends before the large ones.
        for _ in self._etcd.changes(self._prefix, self._prefix + "parts/"):
            self._state_changed.set()
            self._presence_changed.set()

    def _renew(self) -> None:
        """A node that has halted must not be taken into a new cluster of the same name."""
        self._store.check_writable()
        if not self._presence.renew():
            self._store.catch_up()
            self._presence.announce()
            self._presence_changed.set()

    def _read_state(self) -> None:
        try:
            self._store.catch_up()
        except Exception:
            self._has_state = False
            raise
        self._has_state = True
        self._view_changed.set()

    def _read_presence(self) -> None:
        """It never waits for the disk, so that a master which has stalled can resign."""
        presence = self._presence
        try:
            self._store.check_writable()
            presence.read()
            if presence.view.master in ("", self._id):
                self._stand_or_resign()
        except Exception:
            presence.view = replace(presence.view, master="")
            raise
        self._detector.news.set()
        self._view_changed.set()

    def _stand_or_resign(self) -> None:
        presence, view = self._presence, self._presence.view
        members = self._copies.announced.members
        eligible = eligible_members(members, view.leased, view.reports, self._id)
        is_fit = self._has_state and self._id in eligible
        if is_fit != bool(view.master):
            presence.stand() if is_fit else presence.resign()
            presence.read()

    def _report(self) -> None:
        unreachable = self._detector.judge(self._copies.announced.members)
        self._presence.report(Report(bool(self._copies.watchdog.stall), unreachable))

    def _act_as_master(self) -> None:
        state, view, now = self._copies.announced, self._presence.view, time.monotonic()
        if view.master != self._id:
            self._unleased = {}
            return
        unleased = (member for id, member in state.members.items() if id not in view.leased)
        self._unleased = {member: self._unleased.get(member, now) for member in unleased}
        lapsed = [m for m, since in self._unleased.items() if now > since + _UNLEASED_SECONDS]
        members = eligible_members(state.members, view.leased, view.reports, self._id, lapsed)
        with_members = self._allocator.with_members
        planned = with_members(state, members, time.time())

        def change(latest: ClusterState) -> ClusterState:
            # Another master has been at work, so what this one saw may be out of date.
            if latest.members != state.members:
                return latest
            return planned if latest is state else with_members(latest, members, time.time())

        if planned is not state:
            self._store.update(change)
