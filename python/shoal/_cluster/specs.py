"""What a change of the cluster state asks of one node."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from shoal._cluster import index_settings
from shoal._cluster.settings import nest
from shoal._cluster.state import ClusterState, IndexMetadata, Settings, ShardRouting
from shoal._cluster.units import parse_bytes, parse_seconds
from shoal._errors import UnsupportedFormat
from shoal._node.node import Node
from shoal._node.open_index import CopySpec, IndexSpec

_SHARD_SETTINGS: dict[str, Callable[[str], object]] = {
    "refresh_interval": parse_seconds,
    "gc_deletes": parse_seconds,
    "codec": str,
    "translog.durability": str.lower,
    "translog.sync_interval": parse_seconds,
    "translog.flush_threshold_size": parse_bytes,
    "translog.flush_threshold_age": parse_seconds,
    "merge.policy.segments_per_tier": float,
    "merge.policy.max_merge_at_once": int,
    "merge.policy.max_merged_segment": parse_bytes,
    "merge.policy.floor_segment": parse_bytes,
    "merge.policy.deletes_pct_allowed": float,
    "merge.policy.expunge_deletes_allowed": float,
}


def apply_state(node: Node, before: ClusterState, after: ClusterState, session: str = "") -> None:
    """`session` is that of this process in its cluster, if it is in one."""
    if after.indices is not before.indices:
        changed = [i for name, i in after.indices.items() if before.indices.get(name) is not i]
        deleted = after.tombstones.keys() - before.tombstones.keys()
        node.apply([_spec(index, node.id, session) for index in changed], deleted)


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
        mappings=msgspec.json.encode(index.mappings),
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
    return msgspec.json.encode(
        {"replicated": replicated}
        | {
            name.rpartition(".")[2]: parse(index_settings.value(settings, f"index.{name}"))
            for name, parse in _SHARD_SETTINGS.items()
        }
    )
