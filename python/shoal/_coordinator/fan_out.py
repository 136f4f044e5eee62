"""Running one handler on the copies of shards, where a failure is that copy's alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, TypeVarTuple

from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.removals import is_removal
from shoal._errors import Error, ShardUnavailable, error_from_json
from shoal._state.cluster_state import IndexMetadata, Json

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

Place = tuple[str, int]
"""An index's uuid and a shard's number."""
Reading = tuple[int, Json]
"""The status 200 with a copy's answer, or another status with its error."""

_COPIES_PER_CALL = 256


class Reply(NamedTuple, Generic[Answer]):
    number: int
    node: str
    """The node's id, or empty for a primary that is on no node."""
    primary: bool
    outcome: Answer | Error


def on_copies(
    c: Coordinator,
    index: IndexMetadata,
    handler: Callable[[Coordinator, str, int, *Arguments], Answer],
    *arguments: *Arguments,
    numbers: Iterable[int] | None = None,
    recovering: bool = False,
) -> list[Reply[Answer]]:
    """The replies of the started copies, by shard and with its primary first. Nodes work side by
    side. With `recovering`, the copies being built are asked too, but their replies left out. So
    are those of copies that are yet to be created, or have just been deleted or closed."""
    asking = _Asking(c, [index], numbers, recovering=recovering)

    def visit(node: str) -> None:
        for place in asking.by_node[node]:
            outcome: Answer | Error
            try:
                outcome = c.transport.call(node, handler, *place, *arguments)
            except Error as error:
                outcome = error
            asking.record(place, node, outcome)

    c.gather([partial(visit, node) for node in asking.by_node])
    return asking.replies(index)


def on_indices(
    c: Coordinator,
    indices: Sequence[IndexMetadata],
    handler: Callable[[Coordinator, list[Place]], list[Reading]],
) -> list[list[Reply[Json]]]:
    """What `on_copies` gives for each index, for work that is small beside a call between nodes.
    One call asks about many copies, and the handler answers it with `read_each`."""
    asking = _Asking(c, indices)

    def visit(node: str) -> None:
        for start in range(0, len(asking.by_node[node]), _COPIES_PER_CALL):
            places = asking.by_node[node][start : start + _COPIES_PER_CALL]
            try:
                readings = c.transport.call(node, handler, places)
            except Error as error:
                readings = [(error.status, error.to_json())] * len(places)
            for place, (status, body) in zip(places, readings, strict=True):
                asking.record(place, node, body if status == 200 else error_from_json(body, status))

    c.gather([partial(visit, node) for node in asking.by_node])
    return list(map(asking.replies, indices))


def read_each(places: Iterable[Place], read: Callable[[str, int], Json]) -> list[Reading]:
    readings = []
    for place in places:
        try:
            readings.append((200, read(*place)))
        except Error as error:
            readings.append((error.status, error.to_json()))
    return readings


class _Asking:
    """The copies to ask on each node, and the replies so far."""

    def __init__(
        self,
        c: Coordinator,
        indices: Iterable[IndexMetadata],
        numbers: Iterable[int] | None = None,
        *,
        recovering: bool = False,
    ) -> None:
        c.node.check_open()
        self.by_node: dict[str, list[Place]] = {}
        self._replies: dict[str, dict[tuple[int, str], Reply[Any]]] = {}
        for index in indices:
            replies = self._replies[index.uuid] = {}
            for number in range(len(index.shards)) if numbers is None else numbers:
                shard = index.shards[number]
                started = shard.started if shard.copies else [shard.primary]
                if shard.in_sync and (not shard.primary or shard.primary not in started):
                    missing = ShardUnavailable(f"shard {number} of [{index.name}] has no primary")
                    replies[number, ""] = Reply(number, "", True, missing)
                for node in filter(None, shard.copies if recovering and shard.copies else started):
                    self.by_node.setdefault(node, []).append((index.uuid, number))
                    if node in started and shard.in_sync:
                        replies[number, node] = Reply(number, node, node == shard.primary, _UNASKED)

    def record(self, place: Place, node: str, outcome: object) -> None:
        uuid, number = place
        replies = self._replies[uuid]
        if isinstance(outcome, Error) and is_removal(outcome):
            replies.pop((number, node), None)
        elif reply := replies.get((number, node)):
            replies[number, node] = reply._replace(outcome=outcome)

    def replies(self, index: IndexMetadata) -> list[Reply[Any]]:
        replies = self._replies[index.uuid].values()
        return sorted(replies, key=lambda reply: (reply.number, not reply.primary))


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
