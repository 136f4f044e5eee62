//! Flushing: committing the segments, so that the translog before them can go.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use super::{Core, Shard};
use crate::commit::{Commit, CommittedSegment};
use crate::folder::FileName;
use crate::runtime::Lane;
use crate::segments::{OpenSegment, SegmentFile, Segments};
use crate::{Result, Settings};

impl Shard {
    /// Commits every write so far, and trims the translog. It does not refresh.
    pub fn flush(&self) -> Result<()> {
        self.0.flush()
    }
}

impl Core {
    /// Starts a flush when the translog is large, and waits for it when that is twice as large.
    pub(super) fn flush_if_large(self: &Arc<Self>, logged: u64, settings: &Settings) {
        if logged > settings.flush_threshold_size {
            self.flush_soon();
        }
        if logged / 2 > settings.flush_threshold_size {
            drop(self.committed.lock());
        }
    }

    pub(super) fn flush_soon(self: &Arc<Self>) {
        if !self.schedule.flushing.swap(true, SeqCst) {
            self.in_background(Lane::Disk, |shard| {
                let flushed = shard.ensure_writable().and_then(|()| shard.flush());
                shard.schedule.flushing.store(false, SeqCst);
                flushed
            });
        }
    }

    pub(super) fn flush(self: &Arc<Self>) -> Result<()> {
        self.work(|| {
            let (started, mut committed) = (Instant::now(), self.committed.lock());
            // Most of the syncing that a new generation needs, without keeping writers waiting.
            self.sync()?;
            let mut writer = self.writer()?;
            self.ensure_sound()?;
            let rolled = writer.translog.roll().inspect_err(|error| self.note_failure(error));
            let (generation, sealed) = (rolled?, self.seal_all(&mut writer.buffers));
            drop(writer);
            self.invert_all(&sealed)?;
            drop(sealed);

            // These may hold later operations too, which recovery then skips.
            let (segments, last) = (self.segments.load_full(), self.last_commit.load_full());
            let next = self.describe(&segments, &last, generation);
            let same = Commit { generation: next.generation, ..Commit::clone(&last) };
            if next != (Commit { next_segment: next.next_segment, ..same }) {
                self.commit(&segments, next, &mut committed)?;
                self.writer()?.translog.trim(generation);
            }
            self.counters.flushes.add(1, started.elapsed());
            Ok(())
        })
    }

    /// The commit that would follow `last`.
    pub(super) fn describe(&self, segments: &Segments, last: &Commit, translog: u64) -> Commit {
        let generation = last.generation + 1;
        let entry = |open: &OpenSegment| {
            let (number, deleted_rows) = (open.file.number, open.reader.deleted().len());
            // Deletions only grow, so the same count means the same rows.
            let mut earlier = last.segments.iter();
            let same = earlier.find(|it| (it.number, it.deleted_rows) == (number, deleted_rows));
            let deletions = (deleted_rows > 0).then_some(generation);
            let new = CommittedSegment { number, id: open.segment().id(), deleted_rows, deletions };
            same.cloned().unwrap_or(new)
        };
        let checkpoint = segments.next_seq_no as i64 - 1;
        Commit {
            generation,
            copy_id: last.copy_id,
            primary_term: self.primary_term,
            max_seq_no: checkpoint,
            local_checkpoint: checkpoint,
            global_checkpoint: checkpoint,
            translog_generation: translog,
            next_segment: self.next_segment.load(Relaxed),
            segments: segments.list.iter().map(entry).collect(),
        }
    }

    fn commit(
        &self,
        segments: &Segments,
        next: Commit,
        kept: &mut Vec<Arc<SegmentFile>>,
    ) -> Result<()> {
        let last = self.last_commit.load_full();
        for (open, entry) in segments.list.iter().zip(&next.segments) {
            if !last.needs(open.file.name()) {
                open.file.sync()?;
            }
            if entry.deletions == Some(next.generation) {
                entry.write_deletions(&self.folder, open.reader.deleted())?;
            }
        }
        let files: Vec<_> = segments.list.iter().map(|open| open.file.clone()).collect();
        let written = next.write(&self.folder);
        // After any other error the new commit may or may not stand, so both keep their files.
        if !written.as_ref().is_err_and(|error| error.is_passing()) {
            files.iter().for_each(|file| file.committed.store(true, SeqCst));
        }
        written?;
        kept.iter().for_each(|file| file.committed.store(next.needs(file.name()), SeqCst));
        *kept = files;
        // Segments are removed by their owners, as some are being written or are yet to be committed.
        let is_stale =
            |name: &FileName| !matches!(name, FileName::Segment(_)) && !next.needs(*name);
        let names = self.folder.list().unwrap_or_default();
        names.into_iter().filter(is_stale).for_each(|name| self.folder.discard(name));
        self.last_commit.store(Arc::new(next));
        Ok(())
    }
}
