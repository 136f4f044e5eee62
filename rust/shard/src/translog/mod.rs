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
use history::Outline;
pub(crate) use record::Record;

use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::terms::Terms;
use crate::{Error, Result};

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
        self.0.file.write_back();
    }

    pub fn is_synced(&self) -> bool {
        self.0.synced.lock().length >= self.1
    }
}

/// An amount of log.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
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
    /// Those of the generations that are kept, `current` last.
    outlines: Vec<Outline>,
    /// The generation from which the last commit would replay.
    uncommitted_from: u64,
    pub terms: Terms,
}

impl Translog {
    /// Starts the log that follows `commit`.
    pub fn create(folder: &Folder, commit: &Commit) -> Result<Self> {
        let (number, follows) = (commit.translog_generation, commit.max_seq_no);
        let current = Generation::create(folder, commit.copy_id, number, follows)?;
        let outlines = vec![Outline::new(number, follows)];
        Ok(Self::new(folder, commit, current, outlines, commit.terms.clone()))
    }

    fn new(
        folder: &Folder,
        commit: &Commit,
        current: Generation,
        outlines: Vec<Outline>,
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
            outlines,
            uncommitted_from: commit.translog_generation,
            terms,
        }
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
        let extended = if needed - self.written >= LARGE_WRITE {
            match self.current.file.allocate(self.reserved, needed - self.reserved) {
                Err(error) if error.kind() == ErrorKind::Unsupported => self.write_zeros(needed),
                result => result.map(|()| self.reserved = needed),
            }
        } else {
            self.write_zeros(needed + needed.clamp(ZEROS_AHEAD.0, ZEROS_AHEAD.1))
        };
        match extended.map_err(|error| self.folder.error("extend", self.name(), error)) {
            Err(Error::DiskFull { .. }) if self.reserved >= needed => Ok(()),
            result => result,
        }
    }

    fn write_zeros(&mut self, end: u64) -> io::Result<()> {
        while self.reserved < end {
            let zeros = &ZEROS[self.reserved as usize % ZEROS.len()..];
            self.current.file.write_at(zeros, self.reserved)?;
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
        let written = self.current.file.write_at(&self.pending, self.written);
        // Not `DiskFull`, whatever the cause: these operations have been applied already.
        let failed = |source| Error::Io { action: "write", file: self.path(), source };
        written.map_err(failed)?;
        self.written += self.pending.len() as u64;
        let end = Mark { length: self.written, seq_no: self.seq_no };
        *self.current.written.lock() = end;
        self.outlines.last_mut().expect("the current generation is kept").extend_to(end);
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
            let number = self.current.number + 1;
            let next = Generation::create(&self.folder, self.copy_id, number, self.seq_no)?;
            self.current.settle(true)?;
            self.outlines.push(Outline::new(number, self.seq_no));
            (self.current, self.torn) = (Arc::new(next), false);
            (self.written, self.reserved) = (START, START);
        }
        Ok(self.current.number)
    }

    /// Syncs everything, and leaves no tail that could be taken for a torn one.
    pub fn settle(&self) -> Result<()> {
        self.current.settle(false)
    }

    pub fn generation(&self) -> u64 {
        self.current.number
    }

    /// Where the log should start, to hold generation `needed` and, as far as `bytes` more allow,
    /// the operations that follow `retain_after`.
    pub fn oldest_to_keep(&self, needed: u64, retain_after: i64, mut bytes: u64) -> u64 {
        let earlier = self.outlines.iter().rev().filter(|outline| outline.number < needed);
        let kept = earlier.take_while(|outline| {
            let left = bytes.checked_sub(outline.end().length);
            left.inspect(|&left| bytes = left).is_some() && outline.end().seq_no > retain_after
        });
        kept.last().map_or(needed, |outline| outline.number)
    }

    /// Forgets the generations that a new commit has made needless.
    pub fn trim(&mut self, commit: &Commit) {
        self.outlines.retain(|outline| outline.number >= commit.oldest_translog);
        self.uncommitted_from = commit.translog_generation;
    }

    /// At least `bytes` of what follows an operation, or all of it. `None` unless the log has
    /// that operation or starts just after it.
    pub fn excerpt(&self, after: i64, bytes: u64) -> Result<Option<Excerpt>> {
        let is_held = (self.outlines[0].start().seq_no..=self.written_seq_no()).contains(&after);
        is_held.then(|| Excerpt::new(&self.folder, &self.outlines, after, bytes)).transpose()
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
        let outlines = self.outlines.iter().rev().take_while(|it| it.number >= generation);
        outlines.fold(Extent::default(), |sum, it| Extent {
            operations: sum.operations + (it.end().seq_no - it.start().seq_no) as u64,
            bytes: sum.bytes + it.end().length,
        })
    }

    fn name(&self) -> FileName {
        FileName::Translog(self.current.number)
    }

    fn path(&self) -> String {
        self.folder.path_of(self.name())
    }
}

fn unsound(folder: &Folder, name: FileName, offset: u64) -> Error {
    folder.damaged(name, format!("the record at byte {offset} is cut short or fails its checksum"))
}
