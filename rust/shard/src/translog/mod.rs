//! The log of the operations that no commit holds yet, or that another copy may need.
//!
//! It is a chain of generations, of which only the last is written to. Room is reserved before an
//! operation is applied, so that a full disk refuses it and harms nothing.

mod generation;
mod history;
mod record;
mod recovery;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use generation::{Generation, Mark, START};
pub(crate) use history::Excerpt;
use history::GenerationIndex;
pub(crate) use record::Record;

use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::terms::Terms;
use crate::{Error, OpenFile, Result};

/// Room for a small write is made by writing zeros ahead, as much again as the file holds but
/// within these bounds. Syncing blocks that were written before spares the file system's journal.
const ZEROS_AHEAD: (u64, u64) = (16 << 10, 1 << 20);
/// From this size on, writing a range twice would cost more than the journal does.
const LARGE_WRITE: u64 = 16 << 10;
static ZEROS: [u8; 16 << 10] = [0; _];

/// The end of what had been written at some moment.
pub(crate) struct Position(Arc<Generation>, u64);

impl Position {
    /// Makes everything before this position durable.
    pub fn sync(&self) -> Result<()> {
        self.0.sync(self.1)
    }

    pub fn write_back(&self) {
        self.0.file_if_open().inspect(|file| file.write_back());
    }

    pub fn is_synced(&self) -> bool {
        self.0.synced.lock().length >= self.1
    }
}

/// An amount of log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub operations: u64,
    pub bytes: u64,
}

pub(crate) struct Translog {
    folder: Folder,
    copy_id: u128,
    current: Arc<Generation>,
    /// Whether `current` is from before a crash. Whole records may lie beyond its torn tail, and
    /// appending could bring them back to life.
    torn: bool,
    /// Records that are not in the file yet. They go at `written`.
    pending: Vec<u8>,
    written: u64,
    reserved: u64,
    /// The last operation that was added.
    seq_no: i64,
    /// The generations that are kept, `current` last.
    generations: Vec<GenerationIndex>,
    /// The generation from which the last commit would replay.
    uncommitted_from: u64,
    pub terms: Terms,
}

impl Translog {
    /// Starts the log that follows `commit`.
    pub fn create(folder: &Folder, commit: &Commit) -> Result<Self> {
        let (number, follows) = (commit.translog_generation, commit.max_seq_no);
        let current = Generation::create(folder, commit.copy_id, number, follows)?;
        let generations = vec![GenerationIndex::new(number, follows)];
        Ok(Self::new(folder, commit, current, generations, commit.terms.clone()))
    }

    fn new(
        folder: &Folder,
        commit: &Commit,
        current: Generation,
        generations: Vec<GenerationIndex>,
        terms: Terms,
    ) -> Self {
        let Mark { length, seq_no } = *current.written.lock();
        Self {
            folder: folder.clone(),
            copy_id: commit.copy_id,
            current: Arc::new(current),
            torn: false,
            pending: Vec::new(),
            written: length,
            reserved: length,
            seq_no,
            generations,
            uncommitted_from: commit.translog_generation,
            terms,
        }
    }

    /// Whether the path of the current generation still leads to it, and to all of it.
    pub fn is_in_place(&self) -> Result<bool> {
        Ok(self.current.length_in_place()?.is_some_and(|length| length >= self.reserved))
    }

    /// Opens the file if it is closed, so that writing it later cannot fail for that reason.
    pub fn open_file(&mut self) -> Result<()> {
        self.current.file().map(drop)
    }

    /// Syncs the file and closes it, even if the sync fails.
    pub fn close_file(&mut self) -> Result<()> {
        self.current.close_file()
    }

    pub fn has_open_file(&self) -> bool {
        self.current.file_if_open().is_some()
    }

    /// Makes sure of room for `bytes` more. If it fails, the log is as it was.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if self.written + (self.pending.len() + bytes) as u64 <= self.reserved {
            return Ok(());
        }
        self.extend(bytes as u64)
    }

    #[cold]
    fn extend(&mut self, bytes: u64) -> Result<()> {
        if self.torn {
            self.roll()?;
        }
        let needed = self.written + self.pending.len() as u64 + bytes;
        let file = self.current.file()?;
        let extended = if needed - self.written >= LARGE_WRITE {
            match file.allocate(self.reserved, needed - self.reserved) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    self.write_zeros(&*file, needed)
                }
                result => result.map(|()| self.reserved = needed),
            }
        } else {
            self.write_zeros(&*file, needed + needed.clamp(ZEROS_AHEAD.0, ZEROS_AHEAD.1))
        };
        match extended.map_err(|error| self.folder.error("extend", self.current.name(), error)) {
            Err(Error::DiskFull { .. }) if self.reserved >= needed => Ok(()),
            result => result,
        }
    }

    fn write_zeros(&mut self, file: &dyn OpenFile, end: u64) -> io::Result<()> {
        while self.reserved < end {
            let zeros = &ZEROS[self.reserved as usize % ZEROS.len()..];
            file.write_at(zeros, self.reserved)?;
            self.reserved += zeros.len() as u64;
        }
        Ok(())
    }

    /// Adds a record, for which room has been reserved, in memory.
    #[inline]
    pub fn add(&mut self, record: &Record) {
        record.encode(&mut self.pending);
        self.seq_no = record.seq_no();
        self.terms.note(record.meta());
    }

    /// Hands the added records to the operating system, where they survive this process.
    pub fn write(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let written = self.current.file()?.write_at(&self.pending, self.written);
        // The error is never `DiskFull`, because these operations have been applied already.
        let failed = |source| Error::Io { action: "write", file: self.path(), source };
        written.map_err(failed)?;
        self.written += self.pending.len() as u64;
        let end = Mark { length: self.written, seq_no: self.seq_no };
        *self.current.written.lock() = end;
        self.generations.last_mut().expect("the current generation is kept").extend_to(end);
        self.pending.clear();
        self.pending.shrink_to(256 << 10);
        Ok(())
    }

    pub fn position(&self) -> Position {
        Position(self.current.clone(), self.written)
    }

    /// Starts a new generation unless this one is unused, and gives the number of the one in use.
    pub fn roll(&mut self) -> Result<u64> {
        if self.torn || self.written > START {
            self.start_generation(|current| current.sync_completely(true))?;
        }
        Ok(self.current.number)
    }

    /// Starts a new generation in place of one whose file is lost, and gives its number. The log
    /// is whole again once a commit starts there.
    pub fn restart(&mut self) -> Result<u64> {
        self.start_generation(|_| Ok(())).map(|()| self.current.number)
    }

    fn start_generation(&mut self, finish: impl FnOnce(&Generation) -> Result<()>) -> Result<()> {
        let number = self.current.number + 1;
        let next = Generation::create(&self.folder, self.copy_id, number, self.seq_no)?;
        finish(&self.current)?;
        self.generations.push(GenerationIndex::new(number, self.seq_no));
        (self.current, self.torn) = (Arc::new(next), false);
        (self.written, self.reserved) = (START, START);
        Ok(())
    }

    /// Syncs everything, and leaves no tail that could be taken for a torn one.
    pub fn sync_completely(&self) -> Result<()> {
        self.current.sync_completely(false)
    }

    pub fn generation(&self) -> u64 {
        self.current.number
    }

    /// Where the log should start, to hold generation `needed` and, as far as `bytes` more allow,
    /// the operations that follow `retain_after`.
    pub fn oldest_to_keep(&self, needed: u64, retain_after: i64, mut bytes: u64) -> u64 {
        let earlier = self.generations.iter().rev().filter(|index| index.number < needed);
        let kept = earlier.take_while(|index| {
            let left = bytes.checked_sub(index.end().length);
            left.inspect(|&left| bytes = left).is_some() && index.end().seq_no > retain_after
        });
        kept.last().map_or(needed, |index| index.number)
    }

    /// Forgets the generations that a new commit has made needless.
    pub fn trim(&mut self, commit: &Commit) {
        self.generations.retain(|index| index.number >= commit.oldest_translog);
        self.uncommitted_from = commit.translog_generation;
    }

    /// At least `bytes` of the log after an operation, or all of it. `None` unless the log has
    /// that operation or starts just after it.
    pub fn excerpt(&self, after: i64, bytes: u64) -> Result<Option<Excerpt>> {
        let is_held = (self.generations[0].start().seq_no..=self.written_seq_no()).contains(&after);
        is_held.then(|| Excerpt::new(&self.folder, &self.generations, after, bytes)).transpose()
    }

    pub fn written_seq_no(&self) -> i64 {
        self.current.written.lock().seq_no
    }

    pub fn synced_seq_no(&self) -> i64 {
        self.current.synced.lock().seq_no
    }

    pub fn extent(&self) -> Extent {
        self.extent_from(0)
    }

    pub fn uncommitted(&self) -> Extent {
        self.extent_from(self.uncommitted_from)
    }

    fn extent_from(&self, generation: u64) -> Extent {
        let generations =
            self.generations.iter().rev().take_while(|index| index.number >= generation);
        generations.fold(Extent::default(), |sum, index| Extent {
            operations: sum.operations + (index.end().seq_no - index.start().seq_no) as u64,
            bytes: sum.bytes + index.end().length,
        })
    }

    pub fn path(&self) -> String {
        self.folder.path_of(self.current.name())
    }
}

fn bad_record(folder: &Folder, name: FileName, offset: u64) -> Error {
    folder.damaged(name, format!("the record at byte {offset} is cut short or fails its checksum"))
}
