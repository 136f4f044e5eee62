"""Running one handler on the copies of shards, where a failure is that copy's alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, NamedTuple, TypeVar, TypeVarTuple

from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import IndexMetadata, Json
from shoal._errors import Error, ShardUnavailable
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


class Reply(NamedTuple, Generic[Answer]):
    number: int
    node: str
    """Empty for a primary that is on no node."""
    primary: bool
    outcome: Answer | Error


def on_copies(
    c: Coordinator,
    index: IndexMetadata,
    handler: Callable[[Node, str, int, *Arguments], Answer],
    *arguments: *Arguments,
    numbers: Iterable[int] | None = None,
    recovering: bool = False,
) -> list[Reply[Answer]]:
    """The replies of the started copies, by shard and with its primary first. Nodes work side by
    side. With `recovering`, the copies being built are asked too, but their replies left out."""
    c.node.check_open()
    replies: dict[tuple[int, str], Reply[Answer]] = {}
    by_node: dict[str, list[int]] = {}
    for number in range(len(index.shards)) if numbers is None else numbers:
        shard = index.shards[number]
        started = shard.started if shard.copies else [shard.primary]
        if not shard.primary or shard.primary not in started:
            missing = ShardUnavailable(f"shard {number} of [{index.name}] has no primary")
            replies[number, ""] = Reply(number, "", True, missing)
        for node in filter(None, shard.copies if recovering and shard.copies else started):
            by_node.setdefault(node, []).append(number)
            if node in started:
                replies[number, node] = Reply(number, node, node == shard.primary, _UNASKED)

    def visit(node: str) -> None:
        for number in by_node[node]:
            outcome: Answer | Error
            try:
                outcome = c.transport.call(node, handler, index.uuid, number, *arguments)
            except Error as error:
                outcome = error
            if reply := replies.get((number, node)):
                replies[number, node] = reply._replace(outcome=outcome)

    c.gather([partial(visit, node) for node in by_node])
    return sorted(replies.values(), key=lambda reply: (reply.number, not reply.primary))


def shards_header(outcomes: Iterable[tuple[IndexMetadata, Iterable[Reply[Answer]]]]) -> Json:
    """The `_shards` of an answer. A replica that is on no node neither succeeds nor fails."""
    total = successful = 0
    failures = []
    for index, replies in outcomes:
        total += sum(max(1 + index.replicas, len(shard.started)) for shard in index.shards)
        for number, _, _, outcome in replies:
            if isinstance(outcome, Error):
                place = {"shard": number, "index": index.name}
                failures.append(place | {"status": outcome.status, "reason": outcome.to_json()})
            else:
                successful += 1
    header: Json = {"total": total, "successful": successful, "failed": len(failures)}
    return header | {"failures": failures} if failures else header


_UNASKED = Error("the copy was not asked")
