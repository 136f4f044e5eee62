"""Who is running, and who is master: keys in etcd that last as long as their node's lease."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import msgspec

from shoal._cluster.etcd.client import Etcd, after, holds, put
from shoal._cluster.network import Unwelcome
from shoal._cluster.state import Member
from shoal._cluster.transport import outcome
from shoal._errors import BadRequest

LEASE_SECONDS = 10


class Presence:
    def __init__(self, etcd: Etcd, prefix: str, node_id: str, member: Member) -> None:
        self._etcd = etcd
        self._master_key = prefix + "master"
        self._nodes_key = prefix + "nodes/"
        self._id = node_id
        self._member = member
        self._lease = 0
        self._leases: dict[str, int] = {}
        self.present: dict[str, Member] = {}
        self.master = ""

    def renew(self) -> None:
        """Keeps this node's key, or makes it again: etcd can lose a healthy lease."""
        if self._lease and self._etcd.renew(self._lease):
            return
        # An earlier process on this folder is dead, since this one holds its lock.
        for pair in self._etcd.get(self._nodes_key + self._id).kvs:
            self._etcd.revoke(pair.lease)
        lease = self._etcd.grant(LEASE_SECONDS)
        announcement = put(self._nodes_key + self._id, msgspec.json.encode(self._member), lease)
        self._etcd.transact([], [announcement])
        self._lease = lease

    def check_welcome(self, greet: Callable[[Member], None]) -> None:
        """Before joining: a node that the others would refuse must not be given shards."""
        for id, member in self.present.items():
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
        """Looks again, and stands for master if there is none."""
        pairs = self._etcd.get(self._master_key, after(self._nodes_key)).kvs
        nodes = {pair.key.decode().removeprefix(self._nodes_key): pair for pair in pairs}
        master = nodes.pop(self._master_key, None)
        self.present = {id: msgspec.json.decode(it.value, type=Member) for id, it in nodes.items()}
        self._leases = {self.present[id].session: pair.lease for id, pair in nodes.items()}
        self.master = master.value.decode() if master else ""
        if not master and self._lease and self.present.get(self._id) == self._member:
            claim = put(self._master_key, self._id.encode(), self._lease)
            if self._etcd.transact([holds(self._master_key, None)], [claim]):
                self.master = self._id

    def expel(self, member: Member) -> None:
        """Ends the lease of a process that is known to be dead."""
        if lease := self._leases.get(member.session):
            self._etcd.revoke(lease)

    def leave(self) -> None:
        if self._lease:
            self._etcd.revoke(self._lease)
