"""Finding out which peers are dead, frozen or cut off, without mistaking a busy one for them.

There are two witnesses. One is a probe, which the peer's gRPC threads keep alive however busy its
Python is. The other is the peer's lease in etcd, which it renews twice a second.

| Probe | Lease | The peer is | This node |
| --- | --- | --- | --- |
| answered or kept alive | any | running | does nothing |
| silent | not renewed | frozen or gone | ends the lease, and reports the peer |
| silent | renewed | cut off from this node | reports the peer |
| refused, while others answer | any | dead | ends the lease, and reports the peer |

The master acts on the reports (`eligibility`).
"""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping

from shoal._cluster.etcd.presence import Presence
from shoal._cluster.network import SILENCE_SECONDS, NetworkTransport, Probed
from shoal._cluster.threads import surviving
from shoal._state.cluster_state import Member

PROBE_SECONDS = 0.25
_NEIGHBOURS = 2
"""How many nodes on either side of it, in the order of their ids, a node always probes."""


class _Peer:
    """The probes of one peer, on a thread of their own."""

    def __init__(self, member: Member, transport: NetworkTransport, news: threading.Event) -> None:
        self.member = member
        self.probed = Probed.ANSWERED
        self.answered = 0.0
        """When the last probe that it answered was sent."""
        self.failing_since = 0.0
        self.is_reported = False
        self.is_watched = True
        self.probe_now = threading.Event()
        self._transport = transport
        self._news = news
        threading.Thread(target=self._run, name="shoal-probe", daemon=True).start()

    def _run(self) -> None:
        was_asked = False
        while self.is_watched:
            before, sent = self.probed, time.monotonic()
            with surviving():
                probed = self._transport.probe(self.member)
                if probed is Probed.ANSWERED:
                    self.answered = sent
                elif before is Probed.ANSWERED:
                    self.failing_since = sent
                self.probed = probed
            if was_asked or self.probed is not before:
                self._news.set()
            if was_asked := self.probe_now.wait(PROBE_SECONDS):
                self.probe_now.clear()


class FailureDetector:
    """One thread calls `judge` every `PROBE_SECONDS`, and sooner when `news` is set."""

    def __init__(self, node_id: str, presence: Presence, transport: NetworkTransport) -> None:
        self.news = threading.Event()
        self._id = node_id
        self._presence = presence
        self._transport = transport
        self._peers: dict[Member, _Peer] = {}
        self._closed = False

    def suspect(self, member: Member) -> None:
        """Probes it now, since a call to it was refused."""
        if (peer := self._peers.get(member)) and peer.probed is Probed.ANSWERED:
            peer.probe_now.set()

    def judge(self, members: Mapping[str, Member]) -> frozenset[str]:
        """Ends the leases of peers that are gone, and returns the sessions to report."""
        self._watch(self._chosen(members))
        for peer in self._peers.values():
            if peer.probed is Probed.ANSWERED:
                peer.is_reported = False
            elif self._is_confirmed(peer, members):
                peer.is_reported = True
        return frozenset(peer.member.session for peer in self._peers.values() if peer.is_reported)

    def close(self) -> None:
        self._closed = True
        self._watch(set())

    def _chosen(self, members: Mapping[str, Member]) -> set[Member]:
        """The neighbours, and any node that is in doubt. A node that none of those answers probes
        all, to learn whether it is cut off."""
        view = self._presence.view
        known = {**members, **view.leased}
        ring = sorted({*known, self._id})
        at = ring.index(self._id)
        near = {ring[(at + step) % len(ring)] for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1)}
        reported = {session for report in view.reports.values() for session in report.unreachable}
        peers = [self._peers.get(known[id]) for id in near - {self._id}]
        is_alone = all(peer and peer.probed is not Probed.ANSWERED for peer in peers)
        return {
            member
            for id, member in known.items()
            if id != self._id
            and (id in near or id not in view.leased or member.session in reported or is_alone)
        }

    def _watch(self, chosen: set[Member]) -> None:
        chosen = set() if self._closed else chosen
        peers = dict(self._peers)
        try:
            for member in peers.keys() - chosen:
                peers.pop(member).is_watched = False
            for member in chosen - peers.keys():
                peers[member] = _Peer(member, self._transport, self.news)
        finally:
            self._peers = peers
        self._transport.probe_only(chosen)

    def _is_confirmed(self, peer: _Peer, members: Mapping[str, Member]) -> bool:
        """A lease is ended before its node is reported. Otherwise the last node that runs would
        look as if it were the one cut off."""
        presence = self._presence
        if (lease := presence.view.leases.get(peer.member.session)) is None:
            return True
        if self._is_dead(peer, members) or (
            (unrenewed := presence.seconds_unrenewed(lease)) >= SILENCE_SECONDS
        ):
            presence.expel(lease)
            return True
        # The ping that timed out may have been sent just before the probe was.
        silent = time.monotonic() - peer.failing_since + PROBE_SECONDS
        return unrenewed < 1 and silent >= SILENCE_SECONDS

    def _is_dead(self, peer: _Peer, members: Mapping[str, Member]) -> bool:
        """A firewall around this node would refuse its connections too, but to every peer."""
        both_belong = self._id in members and peer.member in members.values()
        if peer.probed is not Probed.PORT_CLOSED or not both_belong:
            return False
        others = [other for other in self._peers.values() if other is not peer]
        if not others or any(other.answered > peer.failing_since for other in others):
            return True
        for other in others:
            self.suspect(other.member)
        return False
