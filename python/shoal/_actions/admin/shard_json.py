"""One shard copy's part of the answers of `_stats` and `_segments`."""

from __future__ import annotations

from shoal._records.shard import SegmentInfo, ShardStats
from shoal._state.cluster_state import Json


def stats_json(stats: ShardStats) -> Json:
    found, missing, commit = stats.gets_found, stats.gets_missing, stats.commit
    return {
        "docs": {
            "count": stats.live_docs,
            "deleted": stats.deleted_docs,
            "total_size_in_bytes": stats.size_in_bytes,
        },
        "store": {
            "size_in_bytes": stats.size_in_bytes,
            "total_data_set_size_in_bytes": stats.size_in_bytes,
            "reserved_in_bytes": 0,
        },
        "indexing": {
            "index_total": stats.indexed.count,
            "index_time_in_millis": stats.indexed.millis,
            "delete_total": stats.deleted.count,
            "delete_time_in_millis": stats.deleted.millis,
            "noop_update_total": stats.noop_updates,
            "throttle_time_in_millis": stats.throttled.millis,
        },
        "get": {
            "total": found.count + missing.count,
            "time_in_millis": found.millis + missing.millis,
            "exists_total": found.count,
            "exists_time_in_millis": found.millis,
            "missing_total": missing.count,
            "missing_time_in_millis": missing.millis,
        },
        "merges": {
            "current": stats.running_merges,
            "total": stats.merges.count,
            "total_time_in_millis": stats.merges.millis,
            "total_docs": stats.merged_docs,
            "total_size_in_bytes": stats.merged_bytes,
        },
        "refresh": {"total": stats.refreshes.count, "total_time_in_millis": stats.refreshes.millis},
        "flush": {"total": stats.flushes.count, "total_time_in_millis": stats.flushes.millis},
        "segments": {
            "count": stats.segment_count,
            "index_writer_memory_in_bytes": stats.buffered_bytes,
        },
        "translog": {
            "operations": stats.translog.operations,
            "size_in_bytes": stats.translog.size_in_bytes,
            "uncommitted_operations": stats.uncommitted.operations,
            "uncommitted_size_in_bytes": stats.uncommitted.size_in_bytes,
        },
        "seq_no": {
            "max_seq_no": stats.checkpoints.max_seq_no,
            "local_checkpoint": stats.checkpoints.local_checkpoint,
            "global_checkpoint": stats.checkpoints.global_checkpoint,
        },
        "commit": {
            "id": f"{commit.copy_id:032x}-{commit.generation}",
            "generation": commit.generation,
            "user_data": {
                "local_checkpoint": str(commit.max_seq_no),
                "max_seq_no": str(commit.max_seq_no),
                "translog_generation": str(commit.translog_generation),
            },
        },
    }


def segments_json(segments: list[SegmentInfo]) -> Json:
    return {
        f"_{segment.number}": {
            "generation": segment.number,
            "num_docs": segment.live_docs,
            "deleted_docs": segment.deleted_docs,
            "size_in_bytes": segment.size_in_bytes,
            "committed": segment.committed,
            "search": segment.searchable,
            "version": str(segment.format_version),
            "compound": True,
        }
        for segment in segments
    }
