"""How long a call to another node may take, and what it means if no answer comes.

Every call ends when its callee leaves the cluster, falls silent, or finds itself stalled
(`watchdog`). A call whose work is small also has a deadline. The others, such as a search or a
forced merge, take as long as their work.
"""

from __future__ import annotations

from shoal._errors import NodeUnreachable, OutcomeUnknown, Unavailable

STALL_SECONDS = 15
"""A node or a copy that takes this long over a small piece of work counts as stalled."""

DEADLINES: dict[str, float] = {
    **dict.fromkeys(("document.get", "node.ping", "search.unpin"), STALL_SECONDS),
    **dict.fromkeys(("node.info", "node.stats", "node.usage"), 4 * STALL_SECONDS),
    **dict.fromkeys(("task.cancel", "task.list", "task.rethrottle"), STALL_SECONDS),
    **dict.fromkeys(("task.cancel_all", "task.cancel_children"), STALL_SECONDS),
    **dict.fromkeys(("pit.close", "scroll.clear", "sql.close"), STALL_SECONDS),
    # A primary holds writes back while its merges are behind.
    **dict.fromkeys(("document.bulk", "document.write"), 600),
}
"""Seconds, by the names in `calls`. A primary sets those of its calls to a replica."""

_REPEATABLE = ("backup.", "document.get", "node.", "pit.", "search.", "shard.", "sql.", "task.")


def unanswered(name: str, reason: str) -> Unavailable:
    """The error for a call that may have been carried out."""
    return NodeUnreachable(reason) if name.startswith(_REPEATABLE) else OutcomeUnknown(reason)
