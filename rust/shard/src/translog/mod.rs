//! The log of the operations that no commit holds yet.
//!
//! It is a chain of generations, of which only the last is written to. Room is reserved before an
//! operation is applied, so that a full disk refuses it and harms nothing.

mod generation;
mod record;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use generation::{Generation, Header, Mark, START};
pub(crate) use record::Record;

use crate::commit::Commit;
use crate::folder::{FileName, Folder};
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
    seq_no: i64,
    operations: u64,
    /// The generations before `current` that are still needed.
    earlier: Vec<(u64, Extent)>,
}

impl Translog {
    /// Starts the log that follows `commit`.
    pub fn create(folder: &Folder, commit: &Commit) -> Result<Self> {
        let header = first_header(commit.copy_id, commit.translog_generation, commit.max_seq_no);
        let current = Generation::create(folder, header, commit.max_seq_no)?;
        Ok(Self::new(folder, commit.copy_id, current))
    }

    fn new(folder: &Folder, copy_id: u128, current: Generation) -> Self {
        let Mark { length, seq_no } = *current.written.lock();
        Self {
            folder: folder.clone(),
            copy_id,
            current: Arc::new(current),
            torn: false,
            pending: Vec::new(),
            written: length,
            reserved: length,
            seq_no,
            operations: 0,
            earlier: Vec::new(),
        }
    }

    /// Gives `replay` each operation that `commit` lacks, in order.
    pub fn read(
        folder: &Folder,
        commit: &Commit,
        mut replay: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |record: Record| {
            if record.number().0 as i64 > commit.local_checkpoint { replay(record) } else { Ok(()) }
        };
        let mut number = commit.translog_generation;
        while generation::read(folder, commit.copy_id, number, &mut visit)?.header.continued {
            number += 1;
        }
        Ok(())
    }

    /// Checks the log that follows `commit` and makes all of it durable. `note` sees each
    /// operation that the commit lacks.
    pub fn open(
        folder: &Folder,
        commit: &Commit,
        mut note: impl FnMut(Record) -> Result<()>,
    ) -> Result<Self> {
        let (mut earlier, mut seq_no) = (Vec::new(), commit.max_seq_no);
        let mut number = commit.translog_generation;
        loop {
            let mut operations = 0;
            let contents = generation::read(folder, commit.copy_id, number, &mut |record| {
                operations += 1;
                let its_seq_no = record.number().0 as i64;
                seq_no = seq_no.max(its_seq_no);
                if its_seq_no > commit.local_checkpoint { note(record) } else { Ok(()) }
            })?;
            if !contents.header.continued {
                let file = folder.open(FileName::Translog(number))?;
                let end = Mark { length: contents.end, seq_no };
                let current = Generation::new(folder, file, contents.header, end);
                current.settle(false)?;
                let torn = contents.file_length > START;
                let log = Self::new(folder, commit.copy_id, current);
                return Ok(Self { torn, operations, earlier, ..log });
            }
            // The process may have died between writing that header and syncing it.
            let name = FileName::Translog(number);
            folder.open(name)?.sync().map_err(|error| folder.error("sync", name, error))?;
            earlier.push((number, Extent { operations, bytes: contents.end }));
            number += 1;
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
        let extended = if bytes >= LARGE_WRITE {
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
        self.seq_no = self.seq_no.max(record.number().0 as i64);
        self.operations += 1;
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
        *self.current.written.lock() = Mark { length: self.written, seq_no: self.seq_no };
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
            let header = first_header(self.copy_id, self.current.number + 1, self.checkpoint());
            let next = Generation::create(&self.folder, header, self.seq_no)?;
            self.current.settle(true)?;
            let mut earlier = std::mem::take(&mut self.earlier);
            let extent = Extent { operations: self.operations, bytes: self.written };
            earlier.push((self.current.number, extent));
            *self = Self { earlier, ..Self::new(&self.folder, self.copy_id, next) };
        }
        Ok(self.current.number)
    }

    /// Syncs everything, and leaves no tail that could be taken for a torn one.
    pub fn settle(&self) -> Result<()> {
        self.current.settle(false)
    }

    /// Stops counting the generations before this one, which a commit has made needless.
    pub fn trim(&mut self, generation: u64) {
        self.earlier.retain(|&(number, _)| number >= generation);
    }

    /// The last operation that is synced, along with all before it.
    pub fn checkpoint(&self) -> i64 {
        self.current.synced.lock().seq_no
    }

    pub fn extent(&self) -> Extent {
        let current = Extent { operations: self.operations, bytes: self.written };
        self.earlier.iter().fold(current, |sum, (_, extent)| Extent {
            operations: sum.operations + extent.operations,
            bytes: sum.bytes + extent.bytes,
        })
    }

    /// Reads every generation back, and gives an error for each that is damaged.
    pub fn verify(&self) -> Vec<Error> {
        let earlier = self.earlier.iter().map(|&(number, extent)| (number, extent.bytes));
        let verify = |(number, length)| {
            let end = generation::read(&self.folder, self.copy_id, number, &mut |_| Ok(()))?.end;
            let problem = format!("the record at byte {end} is cut short or fails its checksum");
            let name = FileName::Translog(number);
            if end < length { Err(self.folder.damaged(name, problem)) } else { Ok(()) }
        };
        let all = earlier.chain([(self.current.number, self.written)]);
        self.current.paused(|| all.map(verify).filter_map(Result::err).collect())
    }

    fn name(&self) -> FileName {
        FileName::Translog(self.current.number)
    }

    fn path(&self) -> String {
        self.folder.path_of(self.name())
    }
}

fn first_header(copy_id: u128, generation: u64, global_checkpoint: i64) -> Header {
    Header { copy_id, generation, synced_length: START, global_checkpoint, continued: false }
}
