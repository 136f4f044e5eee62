"""What a change of the cluster state asks of one node."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from shoal._errors import UnsupportedFormat
from shoal._node.node import Node
from shoal._node.open_index import CopySpec, IndexSpec
from shoal._state import index_settings
from shoal._state.cluster_state import (
    ClusterState,
    IndexMetadata,
    Settings,
    ShardRouting,
    changed_entries,
)
from shoal._state.settings import nest


def apply_state(
    node: Node,
    before: ClusterState,
    after: ClusterState,
    session: str = "",
    publish: Callable[[], object] = tuple,
) -> None:
    """`session` is that of this process in its cluster, if it is in one. `publish` is that of
    `Node.apply`, and is called only if indices have changed."""
    if after.indices is not before.indices:
        changed = filter(None, changed_entries(before.indices, after.indices).values())
        deleted = [
            u
            for u in changed_entries(before.tombstones, after.tombstones)
            if u not in before.tombstones
        ]
        node.apply([_spec(index, node.id, session) for index in changed], deleted, publish)


def native_settings(settings: Settings) -> bytes:
    """The form in which mappings, analyzers and queries read an index's settings."""
    return msgspec.json.encode(nest(settings, "index."))


def _spec(index: IndexMetadata, node_id: str, session: str) -> IndexSpec:
    refusal = None
    try:
        index_settings.check_formats(index.name, index.settings)
    except UnsupportedFormat as error:
        refusal = error
    return IndexSpec(
        index.name,
        index.uuid,
        mappings=index.mappings,
        settings=native_settings(index.settings),
        shard_settings=b"{}" if refusal else _shard_settings(index.settings, bool(session)),
        copies={
            number: copy
            for number, shard in enumerate(index.shards)
            if (copy := _copy(shard, node_id, session))
        },
        closed=index.closed,
        refusal=refusal,
    )


def _copy(shard: ShardRouting, node_id: str, session: str) -> CopySpec | None:
    is_new = not shard.in_sync
    if not session:
        return CopySpec(shard.term, is_new) if shard.primary == node_id else None
    if (copy := shard.copies.get(node_id)) is None or copy.session != session:
        return None
    return CopySpec(shard.term, is_new, copy.ticket, copy.recovering, node_id not in shard.in_sync)


def _shard_settings(settings: Settings, replicated: bool) -> bytes:
    return msgspec.json.encode({"index": nest(settings, "index."), "replicated": replicated})
