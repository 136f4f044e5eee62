"""The `refresh` option of writes."""

from __future__ import annotations

from typing import Literal

from shoal._actions.coordinator import Coordinator
from shoal._actions.fan_out import on_copies
from shoal._cluster.state import IndexMetadata
from shoal._cluster.wire import remote
from shoal._node.node import Node

Refresh = Literal["false", "true", "wait_for"]

_POLL_SECONDS = 0.2


def make_visible(c: Coordinator, index: IndexMetadata, number: int, refresh: Refresh) -> None:
    """In a cluster the write stands whatever becomes of a copy, which then serves no reads."""
    if refresh == "false":
        return
    if c.node.replicator is None:
        _make_visible(c.node, index.uuid, number, refresh)
    elif latest := c.state.by_uuid.get(index.uuid):
        on_copies(c, latest, _make_visible, refresh, numbers=[number], recovering=True)


@remote
def _make_visible(node: Node, uuid: str, number: int, refresh: Refresh) -> None:
    shard = node.index(uuid).copy(number)
    if refresh == "true":
        shard.refresh()
    else:
        seq_no = shard.max_seq_no
        while not shard.wait_for_refresh(_POLL_SECONDS, seq_no):
            pass
