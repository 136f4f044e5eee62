"""Who is running, whom each reaches, and who is master: keys in etcd that last as long as their
node's lease."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import msgspec
from msgspec import Struct

from shoal._cluster.eligibility import Report
from shoal._cluster.etcd.client import Etcd, after, delete, holds, put
from shoal._cluster.network import Unwelcome
from shoal._coordinator.transport import outcome
from shoal._errors import BadRequest
from shoal._state.cluster_state import Member

LEASE_SECONDS = 10


class View(Struct, frozen=True):
    """The keys as of one read."""

    leased: dict[str, Member] = {}
    reports: dict[str, Report] = {}
    leases: dict[str, int] = {}
    """The id of each lease, by its node's session."""
    master: str = ""


class Presence:
    def __init__(self, etcd: Etcd, prefix: str, node_id: str, member: Member) -> None:
        self._etcd = etcd
        # These three sort in this order with nothing between them, so one read gets all.
        self._master_key = prefix + "master"
        self._reports_key = prefix + "node-reports/"
        self._nodes_key = prefix + "nodes/"
        self._id = node_id
        self._member = member
        self._lease = 0
        self._report = Report()
        self.view = View()

    def renew(self) -> bool:
        """Whether this node still has a lease: etcd can lose a healthy one."""
        return bool(self._lease) and self._etcd.renew(self._lease)

    def announce(self) -> None:
        """Makes this node's keys, under a new lease."""
        # An earlier process on this folder is dead, since this one holds its lock.
        for pair in self._etcd.get(self._nodes_key + self._id).kvs:
            self._etcd.revoke(pair.lease)
        lease = self._etcd.grant(LEASE_SECONDS)
        values = {self._nodes_key: self._member, self._reports_key: self._report}
        self._etcd.transact(
            [], [put(key + self._id, msgspec.json.encode(values[key]), lease) for key in values]
        )
        self._lease = lease

    def report(self, report: Report) -> None:
        """Writes it, unless etcd was last seen to hold it."""
        self._report, view = report, self.view
        lease = view.leases.get(self._member.session)
        if lease and view.reports.get(self._id) != report:
            key = self._reports_key + self._id
            self._etcd.transact([], [put(key, msgspec.json.encode(report), lease)])

    def check_welcome(self, greet: Callable[[Member], None]) -> None:
        """Checks before joining that the others accept this node, which must not get shards
        otherwise."""
        for id, member in self.view.leased.items():
            if member.protocol != self._member.protocol:
                raise BadRequest(
                    f"[{member.name}] speaks protocol {member.protocol}, and this shoal "
                    f"{self._member.protocol}: stop all nodes, and start them on one version"
                )
            failure = outcome(partial(greet, member))
            if failure is None and id == self._id:
                raise BadRequest(f"[{member.name}] is running on a copy of this folder")
            if isinstance(failure, Unwelcome):
                raise BadRequest(failure.reason)

    def read(self) -> None:
        leased, reports, leases, master = {}, {}, {}, ""
        for pair in self._etcd.get(self._master_key, after(self._nodes_key)).kvs:
            key = pair.key.decode()
            id = key.rpartition("/")[2]
            if key == self._master_key:
                master = pair.value.decode()
            elif key.startswith(self._reports_key):
                reports[id] = msgspec.json.decode(pair.value, type=Report)
            elif key.startswith(self._nodes_key):
                leased[id] = msgspec.json.decode(pair.value, type=Member)
                leases[leased[id].session] = pair.lease
        self.view = View(leased, reports, leases, master)

    def stand(self) -> None:
        """Becomes master if there is none. The next `read` tells."""
        if lease := self.view.leases.get(self._member.session):
            claim = put(self._master_key, self._id.encode(), lease)
            self._etcd.transact([holds(self._master_key, None)], [claim])

    def resign(self) -> None:
        is_master = holds(self._master_key, self._id.encode())
        self._etcd.transact([is_master], [delete(self._master_key, "")])

    def seconds_unrenewed(self, lease: int) -> int:
        """The whole seconds since the lease was last renewed, by etcd's clock."""
        granted, left = self._etcd.time_to_live(lease)
        return LEASE_SECONDS if left < 0 else granted - left - 1

    def expel(self, lease: int) -> None:
        self._etcd.revoke(lease)

    def leave(self) -> None:
        if self._lease:
            self._etcd.revoke(self._lease)
