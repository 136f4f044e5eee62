//! What a shard reports of itself, as records.

use pyo3::prelude::*;
use shoal_shard::{Checkpoints, CommitInfo, Extent, SegmentInfo, Stats, Timed};

use crate::record::{Record, record};

pub fn checkpoints(py: Python<'_>, checkpoints: Checkpoints) -> PyResult<Record<'_>> {
    let Checkpoints { max_seq_no, synced: local_checkpoint, global: global_checkpoint } =
        checkpoints;
    record!(py, shard::Checkpoints { max_seq_no, local_checkpoint, global_checkpoint })
}

pub fn stats(py: Python<'_>, stats: Stats) -> PyResult<Record<'_>> {
    let timed = |Timed { count, millis }| record!(py, shard::Timed { count, millis });
    let size = |Extent { operations, bytes }| {
        record!(py, shard::TranslogSize { operations, size_in_bytes: bytes })
    };
    let CommitInfo { copy_id, generation, max_seq_no, translog_generation } = stats.commit;
    let commit =
        record!(py, shard::CommitInfo { copy_id, generation, max_seq_no, translog_generation })?;
    record!(
        py,
        shard::ShardStats {
            live_docs: stats.live_docs,
            deleted_docs: stats.deleted_docs,
            size_in_bytes: stats.size_in_bytes,
            segment_count: stats.segment_count,
            buffered_bytes: stats.buffered_bytes,
            indexed: timed(stats.indexed)?,
            deleted: timed(stats.deleted)?,
            noop_updates: stats.noop_updates,
            throttled: timed(stats.throttled)?,
            gets_found: timed(stats.gets_found)?,
            gets_missing: timed(stats.gets_missing)?,
            refreshes: timed(stats.refreshes)?,
            flushes: timed(stats.flushes)?,
            merges: timed(stats.merges)?,
            running_merges: stats.running_merges,
            merged_docs: stats.merged_docs,
            merged_bytes: stats.merged_bytes,
            translog: size(stats.translog)?,
            uncommitted: size(stats.uncommitted)?,
            checkpoints: checkpoints(py, stats.checkpoints)?,
            commit,
        }
    )
}

pub fn segment<'py>(py: Python<'py>, segment: &SegmentInfo) -> PyResult<Record<'py>> {
    record!(
        py,
        shard::SegmentInfo {
            number: segment.number,
            live_docs: segment.live_docs,
            deleted_docs: segment.deleted_docs,
            size_in_bytes: segment.size_in_bytes,
            committed: segment.committed,
            searchable: segment.searchable,
            format_version: segment.format_version,
        }
    )
}
