"""Which nodes belong in the cluster: a pure function of what they have told etcd."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from msgspec import Struct

from shoal._state.cluster_state import Member


class Report(Struct, frozen=True):
    """What a node says of itself and of its peers."""

    stalled: bool = False
    unreachable: frozenset[str] = frozenset()
    """The sessions of the peers that do not answer it."""


def eligible_members(
    members: Mapping[str, Member],
    leased: Mapping[str, Member],
    reports: Mapping[str, Report],
    master: str,
    lapsed: Collection[Member] = (),
) -> dict[str, Member]:
    """The members that should follow `members`, by node id.

    A node with a lease needs to be linked to some member, and must not have stalled. If no two
    members are linked, one stays: the master, if it is among them. A member without a lease stays
    until it is reported or is among `lapsed`, because etcd can lose every lease at once.
    """
    known, no_report = {**members, **leased}, Report()

    def misses(one: str, other: str) -> bool:
        return known[other].session in reports.get(one, no_report).unreachable

    def is_linked(one: str, others: list[str]) -> bool:
        return any(
            one != other and not (misses(one, other) or misses(other, one)) for other in others
        )

    working = [id for id in sorted(leased) if not reports.get(id, no_report).stalled]
    staying = [id for id in working if members.get(id) == leased[id]]
    unleased = [id for id in members if id not in leased and members[id] not in lapsed]
    partners = staying + unleased
    core = [id for id in staying if is_linked(id, partners)]
    if not core:
        candidates = staying or working
        core = [master] if master in candidates else candidates[:1]
    chosen = core + [id for id in working if id not in (*staying, *core) and is_linked(id, core)]
    kept = [id for id in unleased if not any(misses(other, id) for other in chosen)]
    return {id: known[id] for id in sorted(chosen + kept)}
