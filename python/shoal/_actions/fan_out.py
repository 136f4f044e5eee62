"""Running one handler for each shard of an index, where a failure is that shard's alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar, TypeVarTuple

from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import IndexMetadata, Json
from shoal._errors import Error
from shoal._node.node import Node

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


def on_primaries(
    c: Coordinator,
    index: IndexMetadata,
    handler: Callable[[Node, str, int, *Arguments], Answer],
    *arguments: *Arguments,
) -> list[Answer | Error]:
    """The answer or the error of each shard, by number."""
    c.node.check_open()
    outcomes: list[Answer | Error] = []
    for number, shard in enumerate(index.shards):
        try:
            outcomes.append(
                c.transport.call(shard.primary, handler, index.uuid, number, *arguments)
            )
        except Error as error:
            outcomes.append(error)
    return outcomes


def shards_header(outcomes: Iterable[tuple[IndexMetadata, Iterable[object]]]) -> Json:
    """The `_shards` of an answer. A replica that is on no node neither succeeds nor fails."""
    total = successful = 0
    failures = []
    for index, shards in outcomes:
        for number, outcome in enumerate(shards):
            total += 1 + index.replicas
            if isinstance(outcome, Error):
                place = {"shard": number, "index": index.name}
                failures.append(place | {"status": outcome.status, "reason": outcome.to_json()})
            else:
                successful += 1
    header: Json = {"total": total, "successful": successful, "failed": len(failures)}
    return header | {"failures": failures} if failures else header
