//! Checking and copying a whole shard while it is in use.

use std::sync::Arc;

use shoal_index::SegmentReader;

use super::Shard;
use super::lifecycle::ensure_unused;
use crate::commit::Commit;
use crate::folder::Folder;
use crate::ids::random_id;
use crate::segments::{OpenSegment, Row, Segments};
use crate::translog::Translog;
use crate::{Directory, Error, Result};

impl Shard {
    /// Verifies every checksum and invariant, and gives an error for each damaged file.
    pub fn check(&self) -> Result<Vec<Error>> {
        let core = &self.0;
        let _open = core.keep_open()?;
        let committed = core.committed.lock();
        let (folder, commit) = (&core.folder, core.last_commit.load_full());
        let mut problems = core.writer()?.translog.verify();
        // The commits are read from their files, as recovery would read them.
        let mut seen = Vec::new();
        for commit in &committed.commits {
            problems.extend(Commit::read(folder, commit.generation).err());
            for entry in &commit.segments {
                if !seen.contains(&entry) {
                    problems.extend(
                        OpenSegment::open(folder, entry).and_then(|open| verify(&open)).err(),
                    );
                    seen.push(entry);
                }
            }
        }
        let segments = core.segments.load_full();
        let uncommitted = segments.list.iter().filter(|open| !commit.needs(open.file.name()));
        problems.extend(uncommitted.filter_map(|open| verify(open).err()));
        drop(committed);
        if problems.is_empty() {
            problems
                .extend(segments.list.iter().filter_map(|open| verify_rows(&segments, open).err()));
        }
        Ok(problems)
    }

    /// Writes a durable copy of every write so far, which [`Shard::open`] opens. That of a
    /// replicated shard can be rolled back as far as the shard itself.
    pub fn backup(&self, directory: Arc<dyn Directory>) -> Result<()> {
        let (core, target) = (&self.0, Folder(directory));
        ensure_unused(&target)?;
        let _open = core.keep_open()?;
        if core.settings.load().replicated {
            // A damaged primary must give way, or it would fail every replica that it builds.
            return self.copy_history(&target).inspect_err(|error| {
                if let Error::Damaged { .. } | Error::TranslogDamaged { .. } | Error::Segment(_) =
                    error
                {
                    core.note_failure(error);
                }
            });
        }
        let sealed = core.seal_all(&mut core.writer()?.buffers);
        core.invert_all(&sealed)?;
        drop(sealed);
        let last = Commit::clone(&core.last_commit.load());
        let origin = Commit { generation: 0, copy_id: random_id(), segments: Vec::new(), ..last };
        let segments = core.segments.load_full();
        let commit = core.describe(&segments, &origin, 1, &*core.writer()?);
        copy_segments(&segments.list, &commit, &target)?;
        Translog::create(&target, &commit)?;
        commit.write(&target)
    }

    /// Copies the oldest commit, and the log that follows it.
    fn copy_history(&self, target: &Folder) -> Result<()> {
        let core = &self.0;
        let committed = core.committed.lock();
        let oldest = committed.commits[0].clone();
        let segments = oldest.segments.iter().map(|entry| OpenSegment::open(&core.folder, entry));
        let segments = segments.collect::<Result<Vec<_>>>()?;
        let writer = core.writer()?;
        let records = writer.translog.excerpt(oldest.max_seq_no, u64::MAX)?;
        let records = records.expect("the log reaches back to every retained commit");
        let commit = Commit {
            copy_id: random_id(),
            global_checkpoint: writer.global_checkpoint,
            translog_generation: 1,
            oldest_translog: 1,
            retained: Vec::new(),
            ..oldest
        };
        drop((writer, committed));
        copy_segments(&segments, &commit, target)?;
        Translog::create_from(target, &commit, &records, i64::MAX)?;
        commit.write(target)
    }
}

fn copy_segments(segments: &[OpenSegment], commit: &Commit, target: &Folder) -> Result<()> {
    segments.iter().zip(&commit.segments).try_for_each(|(open, entry)| {
        // A backup of damaged bytes would in time replace the sound ones.
        verify(open)?;
        copy(open, target)?;
        entry.write_deletions(target, open.reader.deleted())
    })
}

fn verify(open: &OpenSegment) -> Result<()> {
    let verified = open.segment().verify();
    open.bytes.release();
    Ok(verified?)
}

/// Each row that is not deleted must be the last with its id, and have a number already given.
fn verify_rows(segments: &Segments, open: &OpenSegment) -> Result<()> {
    let reader: &SegmentReader = &open.reader;
    for doc in (0..reader.max_doc()).filter(|&doc| !reader.is_deleted(doc)) {
        let id = reader.segment().doc_id(doc)?;
        if id.is_empty() {
            continue;
        }
        let last = Row::find(segments.readers(), id)?.map(|row| row.stamp()).transpose()?;
        let seq_no = reader.segment().seq_no(doc)?;
        if last.is_none_or(|last| last.seq_no != seq_no) || seq_no >= segments.next_seq_no {
            let file = reader.segment().file_name().into();
            return Err(Error::Damaged {
                file,
                problem: format!("its row for [{id}] is out of date"),
            });
        }
    }
    Ok(())
}

fn copy(open: &OpenSegment, target: &Folder) -> Result<()> {
    const PIECE: usize = 16 << 20;
    let name = open.file.name();
    let file = target.create(name)?;
    for (at, piece) in (*open.bytes).as_ref().chunks(PIECE).enumerate() {
        let written = file.write_at(piece, (at * PIECE) as u64);
        written.map_err(|error| target.error("write", name, error))?;
        open.bytes.release();
    }
    file.sync().map_err(|error| target.error("sync", name, error))
}
