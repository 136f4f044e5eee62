//! Flushing: committing the segments, so that the translog before them can go.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use super::{Core, Shard, Writer};
use crate::commit::{Commit, CommittedSegment};
use crate::folder::FileName;
use crate::runtime::PoolKind;
use crate::segments::{OpenSegment, SegmentFile, Segments};
use crate::{Result, Settings};

/// The commits on disk, oldest first, and the owners of their segments' files.
#[derive(Default)]
pub(super) struct Committed {
    pub commits: Vec<Commit>,
    pub files: Vec<Arc<SegmentFile>>,
}

impl Shard {
    /// Commits every write so far, and trims the translog. It does not refresh.
    pub fn flush(&self) -> Result<()> {
        self.0.flush()
    }
}

impl Core {
    /// Starts a flush when the translog is large, and waits for it when that is twice as large.
    pub(super) fn flush_if_large(self: &Arc<Self>, logged: u64, settings: &Settings) {
        if self.recovering.load(SeqCst) {
            return;
        }
        if logged > settings.flush_threshold_size {
            self.flush_soon();
        }
        if logged / 2 > settings.flush_threshold_size {
            drop(self.committed.lock());
        }
    }

    pub(super) fn flush_soon(self: &Arc<Self>) {
        if !self.schedule.flushing.swap(true, SeqCst) {
            self.in_background(PoolKind::Disk, |shard| {
                let flushed = shard.ensure_writable().and_then(|()| shard.flush());
                shard.schedule.flushing.store(false, SeqCst);
                flushed
            });
        }
    }

    pub(super) fn flush(self: &Arc<Self>) -> Result<()> {
        if self.folder.is_read_only() {
            return Ok(());
        }
        self.work(|| {
            let (started, mut committed) = (Instant::now(), self.committed.lock());
            // This does most of the syncing for a new generation without keeping writers waiting.
            self.sync()?;
            let mut writer = self.writer()?;
            self.ensure_not_failed()?;
            let is_lost = self.has_lost_translog(&writer)?;
            let rolled = if is_lost { writer.translog.restart() } else { writer.translog.roll() };
            let rolled = rolled.inspect_err(|error| self.note_failure(error));
            let rolled = rolled.map(|generation| (generation, self.seal_all(&mut writer.buffers)));
            self.release(writer);
            let (generation, sealed) = rolled?;
            self.invert_all(&sealed)?;
            drop(sealed);

            // The segments may hold later operations too, which recovery then skips.
            let (segments, last) = (self.segments.load_full(), self.last_commit.load_full());
            // The log must never end before a commit does, or it would go on with a gap.
            self.sync()?;
            let commits = self.plan(&segments, &committed.commits, generation, &*self.writer()?);
            let next = Commit::clone(&commits[commits.len() - 1]);
            let (generation, next_segment) = (last.generation, last.next_segment);
            if *last != (Commit { generation, next_segment, ..next }) {
                self.commit(&segments, commits, &mut committed)?;
            }
            self.counters.flushes.add(1, started.elapsed());
            Ok(())
        })
    }

    /// The commits to keep, of which the last is new: the newest that is not past the global
    /// checkpoint, since a replica may have to go back there, and those after it.
    fn plan(
        &self,
        segments: &Segments,
        old: &[Commit],
        translog: u64,
        writer: &Writer,
    ) -> Vec<Commit> {
        let settings = self.settings.load();
        let mut next = self.describe(segments, &old[old.len() - 1], translog, writer);
        let mut commits = Vec::new();
        if settings.replicated {
            next.global_checkpoint = writer.global_checkpoint;
            if next.max_seq_no > next.global_checkpoint {
                let safe =
                    old.iter().rposition(|commit| commit.max_seq_no <= next.global_checkpoint);
                let kept = old[safe.unwrap_or(0)..].iter();
                commits.extend(kept.filter(|commit| commit.max_seq_no < next.max_seq_no).cloned());
            }
            let needed = commits.first().unwrap_or(&next).translog_generation;
            next.oldest_translog = writer.translog.oldest_to_keep(
                needed,
                writer.retain_after,
                settings.retention_size,
            );
            next.retained = commits.iter().map(|commit| commit.generation).collect();
        }
        commits.push(next);
        commits
    }

    /// The commit that would follow `last` in a shard with no other copies.
    pub(super) fn describe(
        &self,
        segments: &Segments,
        last: &Commit,
        translog: u64,
        writer: &Writer,
    ) -> Commit {
        let generation = last.generation + 1;
        let entry = |open: &OpenSegment| {
            let (number, deleted_rows) = (open.file.number, open.reader.deleted().len());
            // Deletions only grow, so the same count means the same rows.
            let mut earlier = last.segments.iter();
            let same =
                earlier.find(|entry| (entry.number, entry.deleted_rows) == (number, deleted_rows));
            let deletions = (deleted_rows > 0).then_some(generation);
            let new = CommittedSegment { number, id: open.segment().id(), deleted_rows, deletions };
            same.cloned().unwrap_or(new)
        };
        let checkpoint = segments.next_seq_no as i64 - 1;
        Commit {
            generation,
            copy_id: last.copy_id,
            primary_term: self.primary_term.load(SeqCst),
            max_seq_no: checkpoint,
            terms: writer.translog.terms.up_to(checkpoint),
            global_checkpoint: checkpoint,
            translog_generation: translog,
            oldest_translog: translog,
            retained: Vec::new(),
            next_segment: self.next_segment.load(Relaxed),
            segments: segments.list.iter().map(entry).collect(),
        }
    }

    fn commit(
        &self,
        segments: &Segments,
        commits: Vec<Commit>,
        kept: &mut Committed,
    ) -> Result<()> {
        let (last, next) = (self.last_commit.load_full(), &commits[commits.len() - 1]);
        for (open, entry) in segments.list.iter().zip(&next.segments) {
            if !last.needs(open.file.name()) {
                open.make_durable()?;
            }
            if entry.deletions == Some(next.generation) {
                entry.write_deletions(&self.folder, open.reader.deleted())?;
            }
        }
        let files: Vec<_> = segments.list.iter().map(|open| open.file.clone()).collect();
        let written = next.write(&self.folder);
        // After any other error the new commit may or may not stand, so both keep their files.
        if !written.as_ref().is_err_and(|error| error.is_transient()) {
            files.iter().for_each(|file| file.committed.store(true, SeqCst));
        }
        written?;
        let mut writer = self.writer()?;
        writer.translog.trim(next);
        writer.global_checkpoint = writer.global_checkpoint.max(next.global_checkpoint);
        drop(writer);
        let is_needed = |name| Commit::any_needs(&commits, name);
        kept.files.iter().for_each(|file| file.committed.store(is_needed(file.name()), SeqCst));
        kept.files.retain(|file| is_needed(file.name()) && !next.needs(file.name()));
        kept.files.extend(files);
        // Segments are removed by their owners, as some are being written or are yet to be committed.
        let is_stale = |name: &FileName| !matches!(name, FileName::Segment(_)) && !is_needed(*name);
        let names = self.folder.list().unwrap_or_default();
        names.into_iter().filter(is_stale).for_each(|name| self.folder.discard(name));
        self.last_commit.store(Arc::new(next.clone()));
        kept.commits = commits;
        Ok(())
    }
}
