//! What a shard reports of itself, in the shapes of Elasticsearch's `_stats` and `_segments`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Map, Value, json};
use shoal_index::{FORMAT_VERSION, SegmentReader};

use super::Shard;
use crate::Result;
use crate::segments::OpenSegment;

/// How often something was done, and how long that took.
#[derive(Default)]
pub(super) struct Counter {
    count: AtomicU64,
    nanos: AtomicU64,
}

impl Counter {
    pub fn add(&self, count: u64, time: Duration) {
        self.count.fetch_add(count, Relaxed);
        self.nanos.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    fn millis(&self) -> u64 {
        self.nanos.load(Relaxed) / 1_000_000
    }
}

#[derive(Default)]
pub(super) struct Counters {
    indexed: Counter,
    deleted: Counter,
    noops: AtomicU64,
    pub throttled: Counter,
    pub found: Counter,
    pub missing: Counter,
    pub refreshes: Counter,
    pub flushes: Counter,
    merges: Counter,
    merged_rows: AtomicU64,
    merged_bytes: AtomicU64,
}

impl Counters {
    /// `time` is shared between the documents and the deletes by their numbers.
    pub fn count_writes(&self, [indexed, deleted, noops]: [u64; 3], time: Duration) {
        let deleting = time.mul_f64(deleted as f64 / (indexed + deleted).max(1) as f64);
        self.indexed.add(indexed, time.saturating_sub(deleting));
        self.deleted.add(deleted, deleting);
        self.noops.fetch_add(noops, Relaxed);
    }

    pub fn count_merge(&self, rows: u64, bytes: u64, time: Duration) {
        self.merges.add(1, time);
        self.merged_rows.fetch_add(rows, Relaxed);
        self.merged_bytes.fetch_add(bytes, Relaxed);
    }

    /// Forgets the writes, the refresh and the flush that are part of opening.
    pub fn reset(&self) {
        for counter in [&self.indexed, &self.deleted, &self.refreshes, &self.flushes] {
            counter.count.store(0, Relaxed);
            counter.nanos.store(0, Relaxed);
        }
    }
}

/// Rows that hold a document or a nested object, and those that are deleted or tombstones.
fn row_counts(reader: &SegmentReader) -> (u64, u64) {
    let nested = reader.segment().nested_rows().and_then(|rows| rows.present().ok().flatten());
    let nested =
        nested.map_or(0, |rows| rows.iter().filter(|&row| !reader.is_deleted(row)).count());
    let live = u64::from(reader.num_docs()) + nested as u64;
    (live, u64::from(reader.max_doc()) - live)
}

impl Shard {
    pub fn stats(&self) -> Result<Value> {
        let (core, counters, snapshot) = (&self.0, &self.0.counters, self.snapshot());
        let writer = core.writer()?;
        let (log, uncommitted) = (writer.translog.extent(), writer.translog.uncommitted());
        let checkpoints = core.checkpoints(&writer);
        drop(writer);
        let counts = snapshot.iter().map(|reader| row_counts(reader));
        let (live, deleted) = counts.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let bytes: u64 = core.segments.load().readers().map(|it| it.segment().size()).sum();
        let (merging, commit) = (core.merges.lock().running, core.last_commit.load());
        let (found, missing) = (&counters.found, &counters.missing);
        Ok(json!({
            "docs": {"count": live, "deleted": deleted, "total_size_in_bytes": bytes},
            "store": {
                "size_in_bytes": bytes,
                "total_data_set_size_in_bytes": bytes,
                "reserved_in_bytes": 0,
            },
            "indexing": {
                "index_total": counters.indexed.count(),
                "index_time_in_millis": counters.indexed.millis(),
                "delete_total": counters.deleted.count(),
                "delete_time_in_millis": counters.deleted.millis(),
                "noop_update_total": counters.noops.load(Relaxed),
                "throttle_time_in_millis": counters.throttled.millis(),
            },
            "get": {
                "total": found.count() + missing.count(),
                "time_in_millis": found.millis() + missing.millis(),
                "exists_total": found.count(),
                "exists_time_in_millis": found.millis(),
                "missing_total": missing.count(),
                "missing_time_in_millis": missing.millis(),
            },
            "merges": {
                "current": merging,
                "total": counters.merges.count(),
                "total_time_in_millis": counters.merges.millis(),
                "total_docs": counters.merged_rows.load(Relaxed),
                "total_size_in_bytes": counters.merged_bytes.load(Relaxed),
            },
            "refresh": {
                "total": counters.refreshes.count(),
                "total_time_in_millis": counters.refreshes.millis(),
            },
            "flush": {
                "total": counters.flushes.count(),
                "total_time_in_millis": counters.flushes.millis(),
            },
            "segments": {
                "count": snapshot.len(),
                "index_writer_memory_in_bytes": core.memory.buffered(),
            },
            "translog": {
                "operations": log.operations,
                "size_in_bytes": log.bytes,
                "uncommitted_operations": uncommitted.operations,
                "uncommitted_size_in_bytes": uncommitted.bytes,
            },
            "seq_no": {
                "max_seq_no": checkpoints.max_seq_no,
                "local_checkpoint": checkpoints.synced,
                "global_checkpoint": checkpoints.global,
            },
            "commit": {
                "id": format!("{:032x}-{}", commit.copy_id, commit.generation),
                "generation": commit.generation,
                "user_data": {
                    "local_checkpoint": commit.max_seq_no.to_string(),
                    "max_seq_no": commit.max_seq_no.to_string(),
                    "translog_generation": commit.translog_generation.to_string(),
                },
            },
        }))
    }

    /// Each segment by its name, oldest first.
    pub fn segments(&self) -> Result<Map<String, Value>> {
        let (segments, snapshot) = (self.0.segments.load_full(), self.snapshot());
        self.ensure_open()?;
        let commit = self.0.last_commit.load();
        let describe = |open: &OpenSegment| {
            let (live, deleted) = row_counts(&open.reader);
            let description = json!({
                "generation": open.file.number,
                "num_docs": live,
                "deleted_docs": deleted,
                "size_in_bytes": open.segment().size(),
                "committed": commit.needs(open.file.name()),
                "search": snapshot.iter().any(|it| it.segment().id() == open.segment().id()),
                "version": FORMAT_VERSION.to_string(),
                "compound": true,
            });
            (format!("_{}", open.file.number), description)
        };
        Ok(segments.list.iter().map(describe).collect())
    }
}
