//! Creating, recovering and closing a copy.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use shoal_mapping::{Mapping, ParsedDocs};

use super::timer::Schedule;
use super::{Buffers, Core, Shard, Writer};
use crate::buffer::Content;
use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::ids::random_id;
use crate::segments::{OpenSegment, Segments};
use crate::translog::{Record, Translog};
use crate::{Directory, Error, Result, Runtime, Settings};

impl Shard {
    /// Makes an empty copy, durably.
    pub fn create(
        runtime: &Runtime,
        directory: Arc<dyn Directory>,
        mapping: Arc<Mapping>,
        settings: Settings,
        primary_term: u64,
    ) -> Result<Self> {
        let folder = Folder(directory);
        ensure_unused(&folder)?;
        let commit = Commit {
            generation: 1,
            copy_id: random_id(),
            primary_term,
            max_seq_no: -1,
            local_checkpoint: -1,
            global_checkpoint: -1,
            translog_generation: 1,
            next_segment: 0,
            segments: Vec::new(),
        };
        Translog::create(&folder, &commit)?;
        commit.write(&folder)?;
        Self::open(runtime, folder.0, mapping, settings, primary_term)
    }

    /// Opens the last commit and replays the translog on it. The primary term is the highest of
    /// this one and those in the files.
    pub fn open(
        runtime: &Runtime,
        directory: Arc<dyn Directory>,
        mapping: Arc<Mapping>,
        settings: Settings,
        primary_term: u64,
    ) -> Result<Self> {
        let folder = Folder(directory);
        let names = folder.list()?;
        let commit = Commit::read_latest(&folder, &names)?;
        let list = commit.segments.iter().map(|entry| OpenSegment::open(&folder, entry));
        let list = list.collect::<Result<Vec<_>>>()?;
        let segments = Segments { list, next_seq_no: (commit.local_checkpoint + 1) as u64 };
        let files = segments.list.iter().map(|open| open.file.clone()).collect();
        let buffers = Buffers { next_seq_no: segments.next_seq_no, ..Buffers::default() };

        // The whole log is checked before anything is changed, so damage leaves the evidence.
        let (mut primary_term, mut backlog) = (primary_term.max(commit.primary_term), 0);
        let translog = Translog::open(&folder, &commit, |record| {
            (primary_term, backlog) = (primary_term.max(record.number().1), backlog + 1);
            Ok(())
        })?;
        let stale: Vec<FileName> = names.into_iter().filter(|&name| !commit.needs(name)).collect();
        if !stale.is_empty() {
            // The process may have died before its commit was durable.
            folder.sync()?;
            stale.into_iter().for_each(|name| folder.discard(name));
        }

        let (working, merges, publishing, merge_ended, refreshed) = Default::default();
        let (memory, counters, closing, closed, failure) = Default::default();
        let shard = Self(Arc::new(Core {
            runtime: runtime.shared.clone(),
            folder,
            mapping: ArcSwap::new(mapping),
            settings: ArcSwap::from_pointee(settings),
            primary_term,
            working,
            committed: Mutex::new(files),
            last_commit: ArcSwap::from_pointee(commit.clone()),
            merges,
            publishing,
            writer: Mutex::new(Some(Writer { translog, buffers })),
            merge_ended,
            refreshed,
            searchable: ArcSwap::from_pointee(segments.snapshot()),
            segments: ArcSwap::from_pointee(segments),
            next_segment: commit.next_segment.into(),
            memory,
            counters,
            schedule: Schedule::new(),
            closing,
            closed,
            failure,
        }));
        shard.0.recover(&commit, backlog > 0)?;
        runtime.shared.register(&shard.0);
        Ok(shard)
    }

    /// Stops background work and lets go of the files. With `flush`, the next opening has nothing
    /// to replay; if the disk has no room for that, closing succeeds all the same.
    pub fn close(&self, flush: bool) -> Result<()> {
        let core = &self.0;
        if core.closing.swap(true, SeqCst) {
            return Ok(());
        }
        let was_sound = core.failure.get().is_none();
        let flushed = if flush && was_sound { unless_full(core.flush()) } else { Ok(()) };

        let _no_work = core.working.write();
        let mut committed = core.committed.lock();
        let _publishing = core.publishing.lock();
        let mut writer = core.writer.lock();
        core.closed.store(true, SeqCst);
        let sound_writer = writer.take().filter(|_| core.failure.get().is_none());
        let settled = sound_writer.map_or(Ok(()), |writer| writer.translog.settle());
        core.account(&Buffers::default());
        core.segments.store(Arc::default());
        core.searchable.store(Arc::default());
        committed.clear();
        core.refreshed.notify_all();
        flushed.and(settled.inspect_err(|error| core.note_failure(error)))
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        // Nobody is left to tell, and the next opening finds whatever went wrong.
        let _ = self.close(false);
    }
}

impl Core {
    /// On a full disk the replayed writes stay in memory: gets see them, and searches will.
    fn recover(self: &Arc<Self>, commit: &Commit, has_backlog: bool) -> Result<()> {
        if has_backlog {
            Translog::read(&self.folder, commit, |record| self.replay(record))?;
        }
        unless_full(self.refresh())?;
        if has_backlog || self.primary_term > commit.primary_term {
            unless_full(self.flush())?;
        }
        self.counters.reset();
        Ok(())
    }

    fn replay(self: &Arc<Self>, record: Record) -> Result<()> {
        let docs;
        let (meta, content) = match record {
            Record::NoOp { .. } => return Ok(()),
            Record::Delete(meta, deleted_at) => (meta, Content::Tombstone(deleted_at)),
            Record::Index(meta, source) => {
                let mut parsed =
                    ParsedDocs::with_capacity(self.mapping.load_full(), 1, source.len());
                let doc = parsed.parse_accepted(source)?;
                docs = Arc::new(parsed);
                (meta, Content::Document(&docs, doc))
            }
        };
        let mut writer = self.writer()?;
        let buffers = &mut writer.buffers;
        buffers.active.add(&meta, content, true);
        buffers.next_seq_no = meta.seq_no + 1;
        if buffers.active.size() >= self.runtime.buffer_size() {
            let mut sealed = self.seal_all(buffers);
            drop(writer);
            self.invert_in_background(sealed.pop());
            unless_full(self.invert_all(&sealed))?;
        }
        Ok(())
    }
}

/// Refuses a folder that holds a copy already.
pub(super) fn ensure_unused(folder: &Folder) -> Result<()> {
    if folder.list()?.iter().any(|name| matches!(name, FileName::Commit(_))) {
        let reason = format!("{} holds a shard already", folder.path());
        return Err(Error::Invalid { kind: "resource_already_exists_exception", reason });
    }
    Ok(())
}

fn unless_full(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::DiskFull { .. }) => Ok(()),
        result => result,
    }
}
