//! Creating, recovering and closing a copy.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use arc_swap::ArcSwap;
use shoal_base::locks::Mutex;
use shoal_mapping::Mapping;

use super::flush::Committed;
use super::timer::Schedule;
use super::write::ROUND;
use super::{Buffers, Core, Shard, Writer};
use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::ids::random_id;
use crate::segments::{OpenSegment, SegmentFile, Segments};
use crate::terms::Terms;
use crate::translog::Translog;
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
            terms: Terms::default(),
            global_checkpoint: -1,
            translog_generation: 1,
            oldest_translog: 1,
            retained: Vec::new(),
            next_segment: 0,
            segments: Vec::new(),
        };
        Translog::create(&folder, &commit)?;
        commit.write(&folder)?;
        Self::open(runtime, folder.0, mapping, settings, primary_term)
    }

    /// Opens the last commit and replays the translog on it. The primary term is the highest of
    /// this one and those in the files. In a read-only folder, what is replayed stays in memory.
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
        let segments = Segments { list, next_seq_no: (commit.max_seq_no + 1) as u64 };
        let commits = commit.clone().with_retained(&folder)?;
        let mut files: Vec<_> = segments.list.iter().map(|open| open.file.clone()).collect();
        for entry in commits.iter().flat_map(|commit| &commit.segments) {
            if files.iter().all(|file| file.number != entry.number) {
                files.push(Arc::new(SegmentFile::committed(&folder, entry.number)));
            }
        }
        let buffers = Buffers { next_seq_no: segments.next_seq_no, ..Buffers::default() };

        // The whole log is checked before anything is changed, so damage leaves the evidence.
        let translog = Translog::open(&folder, &commit)?;
        let primary_term = primary_term.max(commit.primary_term).max(translog.terms.last());
        let global_checkpoint = commit.global_checkpoint.min(translog.synced_seq_no());
        let writer = Writer { translog, buffers, global_checkpoint, retain_after: -1 };
        let stale: Vec<_> =
            names.into_iter().filter(|&name| !Commit::any_needs(&commits, name)).collect();
        if !stale.is_empty() && !folder.is_read_only() {
            // The process may have died before its commit was durable.
            folder.sync()?;
            stale.into_iter().for_each(|name| folder.discard(name));
        }

        let (working, merges, publishing, merge_ended, refreshed) = Default::default();
        let (memory, usage, counters, closing, closed, failure, lost_translog) = Default::default();
        let shard = Self(Arc::new(Core {
            runtime: runtime.shared.clone(),
            folder,
            mapping: ArcSwap::new(mapping),
            settings: ArcSwap::from_pointee(settings),
            primary_term: primary_term.into(),
            working,
            committed: Mutex::new(Committed { commits, files }),
            last_commit: ArcSwap::from_pointee(commit.clone()),
            merges,
            publishing,
            writer: Mutex::new(Some(writer)),
            merge_ended,
            refreshed,
            searchable: ArcSwap::from_pointee(segments.snapshot()),
            segments: ArcSwap::from_pointee(segments),
            next_segment: commit.next_segment.into(),
            memory,
            usage,
            counters,
            idleness: Default::default(),
            schedule: Schedule::new(),
            recovering: true.into(),
            closing,
            closed,
            failure,
            lost_translog,
        }));
        shard.0.recover(&commit)?;
        if shard.0.folder.is_read_only() {
            shard.0.close_translog();
        } else {
            shard.0.release(shard.0.writer()?);
            runtime.shared.register(&shard.0);
        }
        Ok(shard)
    }

    /// Stops background work and lets go of the files. With `flush`, the next opening has nothing
    /// to replay; if the disk has no room for that, closing succeeds all the same.
    pub fn close(&self, flush: bool) -> Result<()> {
        let core = &self.0;
        if core.closing.swap(true, SeqCst) {
            return Ok(());
        }
        let was_sound = self.failure().is_none();
        let flushed = if flush { unless_full(core.flush()) } else { Ok(()) };
        // A copy that had failed has said so already.
        let flushed = if was_sound { flushed } else { Ok(()) };

        let _no_work = core.working.exclude();
        let mut committed = core.committed.lock();
        let _publishing = core.publishing.lock();
        let mut writer = core.writer.lock();
        core.closed.store(true, SeqCst);
        let settled = writer.take().map_or(Ok(()), |writer| core.settle(&writer));
        core.runtime.open_translogs.forget(core);
        core.report_memory(&Buffers::default());
        core.segments.store(Arc::default());
        core.searchable.store(Arc::default());
        *committed = Committed::default();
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
    /// Syncs the translog for the last time, if it is of any use.
    fn settle(&self, writer: &Writer) -> Result<()> {
        let is_sound = self.failure.get().is_none() && !self.folder.is_read_only();
        if is_sound && !self.has_lost_translog(writer)? {
            writer.translog.sync_completely()?;
        }
        Ok(())
    }

    fn recover(self: &Arc<Self>, commit: &Commit) -> Result<()> {
        let backlog = self.writer()?.translog.excerpt(commit.max_seq_no, u64::MAX)?;
        let name = FileName::Translog(commit.oldest_translog);
        let backlog = backlog.ok_or_else(|| self.folder.damaged(name, "it starts too late"))?;
        let mut records = Vec::new();
        let replay = |records: &mut Vec<u8>| {
            self.apply_records(&std::mem::take(records), |_, _| Ok(0)).map(|()| true)
        };
        backlog.read(|_, bytes| {
            records.extend_from_slice(bytes);
            if records.len() >= ROUND { replay(&mut records) } else { Ok(true) }
        })?;
        replay(&mut records)?;
        self.recovering.store(false, SeqCst);
        self.refresh()?;
        let has_backlog = self.writer()?.translog.written_seq_no() > commit.max_seq_no;
        if has_backlog || self.primary_term.load(SeqCst) > commit.primary_term {
            unless_full(self.flush())?;
        }
        self.counters.reset();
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
