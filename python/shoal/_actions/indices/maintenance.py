"""Refreshing, flushing and merging on demand."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVarTuple

from shoal._actions.resolve.expressions import DEFAULTS, IndicesOptions, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.fan_out import on_copies, shards_header
from shoal._coordinator.transport import remote
from shoal._errors import error_from_json, invalid_request
from shoal._state.cluster_state import Json

Arguments = TypeVarTuple("Arguments")


def refresh(c: Coordinator, expression: str, options: IndicesOptions = DEFAULTS) -> Json:
    """A copy that is about to start must not miss it."""
    return _on_each(c, expression, options, _refresh, recovering=True)


def flush(c: Coordinator, expression: str, options: IndicesOptions = DEFAULTS) -> Json:
    return _on_each(c, expression, options, _flush)


def force_merge(
    c: Coordinator,
    expression: str,
    options: IndicesOptions = DEFAULTS,
    *,
    max_num_segments: int | None = None,
    only_expunge_deletes: bool = False,
) -> Json:
    if max_num_segments == -1:
        max_num_segments = None
    if max_num_segments is not None:
        if not isinstance(max_num_segments, int) or not 0 < max_num_segments < 2**31:
            raise invalid_request(f"max_num_segments is 1 or more, not [{max_num_segments}]")
        if only_expunge_deletes:
            raise invalid_request("give either max_num_segments or only_expunge_deletes, not both")
    return _on_each(c, expression, options, _force_merge, max_num_segments, only_expunge_deletes)


def require_success(answer: Json) -> None:
    """Raises the first failure of a shard, which REST only reports."""
    for failure in answer["_shards"].get("failures", ()):
        raise error_from_json(failure["reason"], failure["status"])


def _on_each(
    c: Coordinator,
    expression: str,
    options: IndicesOptions,
    handler: Callable[[Coordinator, str, int, *Arguments], None],
    *arguments: *Arguments,
    recovering: bool = False,
) -> Json:
    indices = resolve(c.state, expression, options)
    replies = ((i, on_copies(c, i, handler, *arguments, recovering=recovering)) for i in indices)
    return {"_shards": shards_header(replies)}


@remote
def _refresh(c: Coordinator, uuid: str, number: int) -> None:
    c.node.index(uuid).copy(number).refresh()


@remote
def _flush(c: Coordinator, uuid: str, number: int) -> None:
    c.node.shard(uuid, number).flush()


@remote
def _force_merge(
    c: Coordinator, uuid: str, number: int, segments: int | None, expunge: bool
) -> None:
    c.node.shard(uuid, number).force_merge(segments, only_expunge_deletes=expunge)
