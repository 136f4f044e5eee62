"""When searches see writes: the `refresh` option, and the refreshes that shoal makes unasked."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Literal

from shoal._actions.resolve.expressions import IndicesOptions, resolve
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.fan_out import on_copies
from shoal._coordinator.removals import is_removal
from shoal._coordinator.transport import outcome, remote
from shoal._core.settings import parse_seconds
from shoal._core.shard import Shard
from shoal._errors import Error, IndexNotFound
from shoal._state import index_settings
from shoal._state.cluster_state import IndexMetadata

Refresh = Literal["false", "true", "wait_for"]

_POLL_SECONDS = 0.2
_INTERVAL = "index.refresh_interval"
_EXISTING = IndicesOptions(ignore_unavailable=True)


def make_visible(c: Coordinator, index: IndexMetadata, number: int, refresh: Refresh) -> None:
    """Does what the `refresh` option of a write asks, on each copy of its shard."""
    if refresh != "false" and (latest := c.state.by_uuid.get(index.uuid)):
        for reply in on_copies(
            c, latest, _make_visible, refresh, numbers=[number], recovering=True
        ):
            if isinstance(reply.outcome, Error):
                c.refresh_failed(reply.outcome)


def refresh_written(c: Coordinator, expression: str, written: Collection[str] | None) -> bool:
    """Refreshes the indices of the expression that are among `written`, or all if that is `None`,
    but none that sets its own interval. Returns whether every copy did."""
    indices = resolve(c.state, expression, _EXISTING)
    chosen = (index for index in indices if written is None or index.name in written)
    return not _refresh_behind(c, (index for index in chosen if _INTERVAL not in index.settings))


def refresh_unless_off(c: Coordinator, indices: Iterable[IndexMetadata]) -> None:
    """Lets searches see every acknowledged write."""
    intervals = ((index, index_settings.value(index.settings, _INTERVAL)) for index in indices)
    refreshing = (index for index, text in intervals if parse_seconds(text) >= 0)
    for error in _refresh_behind(c, refreshing):
        c.refresh_failed(error)


def _refresh_behind(c: Coordinator, indices: Iterable[IndexMetadata]) -> list[Error]:
    """Makes one call to each node that has a copy, started or not."""
    by_node: dict[str, list[str]] = {}
    for index in indices:
        for node in {node for shard in index.shards for node in shard.copies or [shard.primary]}:
            by_node.setdefault(node, []).append(index.uuid)
    call = c.transport.call
    calls = [partial(call, node, _refresh_copies, uuids) for node, uuids in by_node.items() if node]
    return [error for error in c.gather(calls) if error] if calls else []


@remote
def _refresh_copies(c: Coordinator, uuids: list[str]) -> None:
    """A copy that is not open will show all its writes once it is. One that fails does not keep
    the others from refreshing."""
    shards: list[Shard] = []
    for uuid in uuids:
        with suppress(IndexNotFound):
            shards += c.node.index(uuid).open_copies()
    for error in [outcome(partial(_refresh_if_behind, shard)) for shard in shards]:
        if error and not is_removal(error):
            raise error


def _refresh_if_behind(shard: Shard) -> None:
    if not shard.wait_for_refresh(0):
        shard.refresh()


@remote
def _make_visible(c: Coordinator, uuid: str, number: int, refresh: Refresh) -> None:
    shard = c.node.index(uuid).copy(number)
    if refresh == "true":
        shard.refresh()
    else:
        seq_no = shard.max_seq_no
        while not shard.wait_for_refresh(_POLL_SECONDS, seq_no):
            pass
