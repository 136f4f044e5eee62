"""The `refresh` option of writes."""

from __future__ import annotations

from typing import Literal

from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import IndexMetadata
from shoal._node.node import Node

Refresh = Literal["false", "true", "wait_for"]

_POLL_SECONDS = 0.2


def make_visible(c: Coordinator, index: IndexMetadata, number: int, refresh: Refresh) -> None:
    if refresh != "false":
        c.transport.call(index.shards[number].primary, _make_visible, index.uuid, number, refresh)


def _make_visible(node: Node, uuid: str, number: int, refresh: Refresh) -> None:
    shard = node.shard(uuid, number)
    if refresh == "true":
        shard.refresh()
    else:
        seq_no = shard.max_seq_no
        while not shard.wait_for_refresh(_POLL_SECONDS, seq_no):
            pass
