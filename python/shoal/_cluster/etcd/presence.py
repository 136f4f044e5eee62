"""Who is running, and who is master: keys in etcd that last as long as their node's lease."""

from __future__ import annotations

import msgspec

from shoal._cluster.etcd.client import Etcd, after, holds, put
from shoal._cluster.state import Member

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

    def read(self) -> None:
        """Looks again, and stands for master if there is none."""
        pairs = self._etcd.get(self._master_key, after(self._nodes_key)).kvs
        nodes = {pair.key.decode().removeprefix(self._nodes_key): pair for pair in pairs}
        master = nodes.pop(self._master_key, None)
        self.present = {id: msgspec.json.decode(it.value, type=Member) for id, it in nodes.items()}
        self._leases = {self.present[id].session: pair.lease for id, pair in nodes.items()}
        self.master = master.value.decode() if master else ""
        if not master and self.present.get(self._id) == self._member:
            claim = put(self._master_key, self._id.encode(), self._lease)
            if self._etcd.transact([holds(self._master_key, None)], [claim]):
                self.master = self._id

    def expel(self, member: Member) -> None:
        """Ends the lease of a process that is known to be dead, or of this one as it stops."""
        if lease := self._leases.get(member.session):
            self._etcd.revoke(lease)
