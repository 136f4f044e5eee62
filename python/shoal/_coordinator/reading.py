"""Which copy of a shard answers a read."""

from __future__ import annotations

from zlib import crc32

from shoal._errors import Error, IndexNotFound, Overloaded
from shoal._state.cluster_state import ShardRouting

PREFERENCES = ("_local", "_only_local", "_primary", "_primary_first", "_replica", "_replica_first")


def readers(routing: ShardRouting, local: str, preference: str | None, rotation: int) -> list[str]:
    """The nodes to ask, in order. `rotation` chooses the first, unless the preference is a user's
    own string: that gives the same order on every node, for as long as the copies stay."""
    if preference and preference.startswith("_shards:"):
        preference = preference.partition("|")[2]
    if preference and preference not in PREFERENCES:
        rotation = crc32(preference.encode(errors="replace"))
    nodes = sorted(routing.started)
    first = rotation % max(len(nodes), 1)
    nodes = nodes[first:] + nodes[:first]
    if preference not in PREFERENCES:
        return nodes
    named = local if preference.endswith("_local") else routing.primary
    wanted = [node for node in nodes if (node == named) != preference.startswith("_replica")]
    if preference in ("_only_local", "_primary", "_replica"):
        return wanted
    return wanted + [node for node in nodes if node not in wanted]


def is_worth_another_copy(error: Error) -> bool:
    """Whether the fault lies with the copy or its node, and not with the request."""
    return error.status >= 500 or isinstance(error, Overloaded | IndexNotFound)
