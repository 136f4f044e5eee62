//! One copy of a shard.
//!
//! A write goes to the buffer and the translog (`write`). Sealed buffers become segments
//! (`refresh`), which are merged (`merge`) and committed (`flush`). Locks are taken in the order
//! of their fields in [`Core`].

mod apply;
mod check;
mod flush;
mod get;
mod guards;
mod idle;
mod lifecycle;
mod log_file;
mod merge;
mod refresh;
mod replication;
mod stats;
mod timer;
mod write;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use arc_swap::ArcSwap;
use guards::{Work, Working, WriterGuard};
pub use replication::{Checkpoints, LogChunk};
use shoal_base::locks::{Condvar, Mutex};
use shoal_index::Snapshot;
use shoal_mapping::Mapping;
pub use stats::{CommitInfo, SegmentInfo, Stats, Timed};
pub(crate) use write::Stop;

use crate::buffer::Buffer;
use crate::commit::Commit;
use crate::folder::Folder;
use crate::open_translogs::Usage;
use crate::runtime::{Memory, PoolKind, Shared};
use crate::segments::Segments;
use crate::translog::Translog;
use crate::{Error, Result, Settings};

/// Dropping a shard closes it without a flush, which loses nothing: the translog has every write.
pub struct Shard(pub(crate) Arc<Core>);

pub(crate) struct Core {
    pub runtime: Arc<Shared>,
    folder: Folder,
    mapping: ArcSwap<Mapping>,
    settings: ArcSwap<Settings>,
    /// Changes only under the write lock.
    primary_term: AtomicU64,

    /// Shared by all work that makes or removes files, so that closing can wait for its end.
    working: Working,
    /// Held throughout a flush.
    committed: Mutex<flush::Committed>,
    merges: Mutex<merge::Merges>,
    /// Held while `segments` or `searchable` is being replaced.
    publishing: Mutex<refresh::Publishing>,
    /// The write lock. `None` once the shard is closed.
    writer: Mutex<Option<Writer>>,

    merge_ended: Condvar,
    refreshed: Condvar,
    /// Every segment that has been built. Searches see a new one only after the next refresh.
    segments: ArcSwap<Segments>,
    searchable: ArcSwap<Snapshot>,
    last_commit: ArcSwap<Commit>,
    next_segment: AtomicU64,
    pub memory: Memory,
    pub usage: Usage,
    counters: stats::Counters,
    idleness: idle::Idleness,
    schedule: timer::Schedule,
    /// While the log is being replayed, a flush would trim what is still to be read.
    recovering: AtomicBool,
    /// Set when closing begins. It also cancels merges.
    closing: AtomicBool,
    closed: AtomicBool,
    failure: OnceLock<String>,
    /// A failure that stops writes but not flushes.
    lost_translog: OnceLock<String>,
}

struct Writer {
    translog: Translog,
    buffers: Buffers,
    /// This and `retain_after` come from `set_checkpoints`, and matter only with replicas.
    global_checkpoint: i64,
    retain_after: i64,
}

/// The writes that no published segment has. A buffer leaves only after its segment has arrived.
#[derive(Default)]
struct Buffers {
    active: Buffer,
    /// The sealed buffers, oldest first.
    sealed: VecDeque<Arc<refresh::Sealed>>,
    next_seq_no: u64,
}

impl Shard {
    /// What a search sees. It takes no lock.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::clone(&self.0.searchable.load())
    }

    /// [`Self::snapshot`] for a search, which makes it worthwhile to merge while idle.
    pub fn snapshot_for_search(&self) -> Snapshot {
        self.0.idleness.note_search();
        self.snapshot()
    }

    pub fn mapping(&self) -> Arc<Mapping> {
        self.0.mapping.load_full()
    }

    pub fn set_mapping(&self, mapping: Arc<Mapping>) {
        self.0.mapping.store(mapping);
    }

    pub fn set_settings(&self, settings: Settings) {
        self.0.settings.store(Arc::new(settings));
        self.0.runtime.wake_timer();
        self.0.merge_soon();
    }

    /// Why this copy takes no more writes until it is opened again, if so.
    pub fn failure(&self) -> Option<&str> {
        self.0.lost_translog.get().or(self.0.failure.get()).map(String::as_str)
    }

    pub fn ensure_open(&self) -> Result<()> {
        if self.0.closed.load(SeqCst) { Err(Error::Closed) } else { Ok(()) }
    }
}

impl Core {
    fn writer(&self) -> Result<WriterGuard<'_>> {
        WriterGuard::new(self.writer.lock()).ok_or(Error::Closed)
    }

    pub fn ensure_not_failed(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |reason| Err(Error::Failed(reason.clone())))
    }

    pub fn ensure_writable(&self) -> Result<()> {
        if self.closing.load(SeqCst) {
            return Err(Error::Closed);
        }
        self.ensure_translog_not_lost().and_then(|()| self.ensure_not_failed())
    }

    fn ensure_not_read_only(&self) -> Result<()> {
        if self.folder.is_read_only() { Err(Error::ReadOnly(self.folder.path())) } else { Ok(()) }
    }

    /// Fails the copy, unless the error has left everything as it was and may pass.
    fn note_failure(&self, error: &Error) {
        if !error.is_transient() {
            self.failure.get_or_init(|| error.to_string());
        }
    }

    /// Runs what a panic would leave half done, so that one fails the copy.
    fn critical<T>(&self, work: impl FnOnce() -> T) -> T {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.failure.get_or_init(|| "a bug in shoal, please report it".into());
            resume_unwind(panic)
        })
    }

    /// Runs work that changes files.
    fn work<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _working = self.keep_open()?;
        self.ensure_not_failed()?;
        self.critical(work).inspect_err(|error| self.note_failure(error))
    }

    fn keep_open(&self) -> Result<Work<'_>> {
        let guard = self.working.begin();
        if self.closed.load(SeqCst) { Err(Error::Closed) } else { Ok(guard) }
    }

    /// An error in `job` has either failed the copy, or will be met by the next attempt.
    fn in_background(
        self: &Arc<Self>,
        kind: PoolKind,
        job: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) {
        let shard = self.clone();
        self.runtime.spawn(kind, move || {
            // A panic that reached the pool would end the process.
            let _ = catch_unwind(AssertUnwindSafe(|| shard.critical(|| job(&shard))));
        });
    }
}

fn now_millis() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}
