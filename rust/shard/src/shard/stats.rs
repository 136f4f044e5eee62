//! A shard's counters, and what it reports of its segments.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use shoal_index::SegmentReader;

use super::{Checkpoints, Shard};
use crate::segments::OpenSegment;
use crate::{Extent, Result};

/// The counters start when the copy is opened. A nested object counts as a document.
pub struct Stats {
    pub live_docs: u64,
    /// Deleted rows and tombstones.
    pub deleted_docs: u64,
    pub size_in_bytes: u64,
    pub segment_count: usize,
    pub buffered_bytes: usize,
    pub indexed: Timed,
    pub deleted: Timed,
    pub noop_updates: u64,
    pub throttled: Timed,
    pub gets_found: Timed,
    pub gets_missing: Timed,
    pub refreshes: Timed,
    pub flushes: Timed,
    pub merges: Timed,
    pub running_merges: usize,
    pub merged_docs: u64,
    pub merged_bytes: u64,
    pub translog: Extent,
    /// The part of the translog that follows the last commit.
    pub uncommitted: Extent,
    pub checkpoints: Checkpoints,
    pub commit: CommitInfo,
}

/// How often something was done, and how long that took in all.
pub struct Timed {
    pub count: u64,
    pub millis: u64,
}

pub struct CommitInfo {
    pub copy_id: u128,
    pub generation: u64,
    pub max_seq_no: i64,
    pub translog_generation: u64,
}

pub struct SegmentInfo {
    pub number: u64,
    pub live_docs: u64,
    pub deleted_docs: u64,
    pub size_in_bytes: u64,
    pub committed: bool,
    pub searchable: bool,
    pub format_version: u32,
}

/// A [`Timed`] that any thread can add to.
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

    fn read(&self) -> Timed {
        Timed { count: self.count.load(Relaxed), millis: self.nanos.load(Relaxed) / 1_000_000 }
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
    pub fn stats(&self) -> Result<Stats> {
        let (core, counters, snapshot) = (&self.0, &self.0.counters, self.snapshot());
        let writer = core.writer()?;
        let (translog, uncommitted) = (writer.translog.extent(), writer.translog.uncommitted());
        let checkpoints = core.checkpoints(&writer);
        drop(writer);
        let (mut live_docs, mut deleted_docs) = (0, 0);
        for (live, deleted) in snapshot.iter().map(|reader| row_counts(reader)) {
            live_docs += live;
            deleted_docs += deleted;
        }
        let size_in_bytes =
            core.segments.load().readers().map(|reader| reader.segment().size()).sum();
        let (running_merges, commit) = (core.merges.lock().running, core.last_commit.load());
        Ok(Stats {
            live_docs,
            deleted_docs,
            size_in_bytes,
            segment_count: snapshot.len(),
            buffered_bytes: core.memory.buffered(),
            indexed: counters.indexed.read(),
            deleted: counters.deleted.read(),
            noop_updates: counters.noops.load(Relaxed),
            throttled: counters.throttled.read(),
            gets_found: counters.found.read(),
            gets_missing: counters.missing.read(),
            refreshes: counters.refreshes.read(),
            flushes: counters.flushes.read(),
            merges: counters.merges.read(),
            running_merges,
            merged_docs: counters.merged_rows.load(Relaxed),
            merged_bytes: counters.merged_bytes.load(Relaxed),
            translog,
            uncommitted,
            checkpoints,
            commit: CommitInfo {
                copy_id: commit.copy_id,
                generation: commit.generation,
                max_seq_no: commit.max_seq_no,
                translog_generation: commit.translog_generation,
            },
        })
    }

    /// The segments, oldest first.
    pub fn segments(&self) -> Result<Vec<SegmentInfo>> {
        let (segments, snapshot) = (self.0.segments.load_full(), self.snapshot());
        self.ensure_open()?;
        let commit = self.0.last_commit.load();
        let describe = |open: &OpenSegment| {
            let (live_docs, deleted_docs) = row_counts(&open.reader);
            let id = open.segment().id();
            SegmentInfo {
                number: open.file.number,
                live_docs,
                deleted_docs,
                size_in_bytes: open.segment().size(),
                committed: commit.needs(open.file.name()),
                searchable: snapshot.iter().any(|reader| reader.segment().id() == id),
                format_version: open.segment().format_version(),
            }
        };
        Ok(segments.list.iter().map(describe).collect())
    }
}
