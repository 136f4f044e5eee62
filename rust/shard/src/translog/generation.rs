//! One file of the translog.
//!
//! ```text
//! N.translog = envelope(header) record* zero*
//! header     = copy_id:u128 generation:u64 synced_length:u64 follows:i64 continued:u8
//! ```
//!
//! The header lies within one sector and is rewritten in place. It rides along with each sync,
//! and so can only vouch for the sync before: a second one would double the cost of a write.

use std::sync::Arc;

use shoal_base::locks::{Condvar, Mutex};

use super::Record;
use crate::envelope::{self, Fields};
use crate::folder::{FileName, Folder};
use crate::{Error, FileIdentity, MappedFile, OpenFile, Result};

/// Where the first record starts.
pub(super) const START: u64 = envelope::OVERHEAD as u64 + 41;
/// Reading gives the pages behind it back this often.
const RELEASE_EVERY: u64 = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub copy_id: u128,
    pub generation: u64,
    /// Damage before here is an error; after it, it is a write that a crash interrupted.
    pub synced_length: u64,
    /// The last operation before this generation.
    pub follows: i64,
    /// Whether the log goes on in the next generation, whose loss is thus noticed.
    pub continued: bool,
}

impl Header {
    fn name(&self) -> FileName {
        FileName::Translog(self.generation)
    }

    fn encode(&self) -> Vec<u8> {
        let fields: [&[u8]; 5] = [
            &self.copy_id.to_le_bytes(),
            &self.generation.to_le_bytes(),
            &self.synced_length.to_le_bytes(),
            &self.follows.to_le_bytes(),
            &[self.continued.into()],
        ];
        envelope::wrap(self.name(), &fields.concat())
    }

    fn decode(mut fields: Fields) -> Option<Self> {
        Some(Self {
            copy_id: fields.u128()?,
            generation: fields.u64()?,
            synced_length: fields.u64()?,
            follows: fields.u64()? as i64,
            continued: fields.array()? != [0],
        })
    }
}

/// A generation that nothing is writing to.
pub(super) struct Reader<'a> {
    folder: &'a Folder,
    file: Arc<dyn MappedFile>,
    pub header: Header,
}

impl<'a> Reader<'a> {
    pub fn open(folder: &'a Folder, copy_id: u128, generation: u64) -> Result<Self> {
        let name = FileName::Translog(generation);
        let file = folder.map(name)?;
        let header = Header::decode(Fields(envelope::unwrap(folder, name, (*file).as_ref())?))
            .filter(|header| (header.copy_id, header.generation) == (copy_id, generation))
            .ok_or_else(|| folder.damaged(name, "it is not the file that the commit names"))?;
        Ok(Self { folder, file, header })
    }

    pub fn file_length(&self) -> u64 {
        (*self.file).as_ref().len() as u64
    }

    /// Writes the header again, and the records up to `end` that it does not vouch for. A sync
    /// that failed before this opening may have left them in the kernel's cache alone, marked as
    /// written, where no later sync would find them.
    pub fn rewrite_unsynced(self, end: Mark) -> Result<Box<dyn OpenFile>> {
        const PIECE: u64 = 4 << 20;
        let Self { folder, file: mapped, header } = self;
        drop(mapped);
        let (name, mut piece) = (header.name(), Vec::new());
        let file = folder.open(name)?;
        let tail = (header.synced_length..end.length).step_by(PIECE as usize);
        for (start, end) in tail.map(|at| (at, end.length.min(at + PIECE))).chain([(0, START)]) {
            piece.resize((end - start) as usize, 0);
            let copied =
                file.read_at(&mut piece, start).and_then(|()| file.write_at(&piece, start));
            copied.map_err(|error| folder.error("write", name, error))?;
        }
        Ok(file)
    }

    /// Gives `visit` each sound record and its end, in order, and tells where the last ends.
    pub fn read(&self, mut visit: impl FnMut(Record, Mark)) -> Result<Mark> {
        let (header, bytes) = (self.header, (*self.file).as_ref());
        let mut end = Mark { length: START, seq_no: header.follows };
        while !(header.continued && end.length >= header.synced_length)
            && let Some((record, size)) = Record::decode(&bytes[end.length as usize..])
            && record.seq_no() == end.seq_no + 1
        {
            if (end.length + size as u64) / RELEASE_EVERY > end.length / RELEASE_EVERY {
                self.file.release();
            }
            end = Mark { length: end.length + size as u64, seq_no: record.seq_no() };
            visit(record, end);
        }
        if end.length < header.synced_length {
            return Err(super::bad_record(self.folder, header.name(), end.length));
        }
        Ok(end)
    }
}

/// A place in a generation, and the last operation before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub length: u64,
    pub seq_no: i64,
}

/// The generation that is being written. One thread appends, while any number sync.
///
/// Its file may be closed between writes, but only once all of it is synced, or a sync has failed.
pub(super) struct Generation {
    folder: Folder,
    file: Mutex<Option<Arc<dyn OpenFile>>>,
    identity: Box<dyn FileIdentity>,
    pub number: u64,
    pub written: Mutex<Mark>,
    pub synced: Mutex<Mark>,
    /// Whether a thread is syncing for the others. Were they to queue for `header`, which is not
    /// fair, one busy writer could keep them there.
    syncing: Mutex<bool>,
    sync_ended: Condvar,
    /// Held during a sync. `Err` once one has failed: the kernel may have dropped the pages, and
    /// would let a second attempt succeed.
    header: Mutex<std::result::Result<Header, String>>,
}

impl Generation {
    /// Makes an empty generation durably.
    pub fn create(folder: &Folder, copy_id: u128, generation: u64, follows: i64) -> Result<Self> {
        let header =
            Header { copy_id, generation, synced_length: START, follows, continued: false };
        let file = folder.write(header.name(), &header.encode())?;
        folder.sync()?;
        Self::new(folder, file, header, Mark { length: START, seq_no: follows })
    }

    /// Takes up a file that holds records up to `written`, of which the header vouches for some.
    pub fn new(
        folder: &Folder,
        file: Box<dyn OpenFile>,
        header: Header,
        written: Mark,
    ) -> Result<Self> {
        let synced = Mark { length: header.synced_length, ..written };
        let identity =
            file.identity().map_err(|error| folder.error("open", header.name(), error))?;
        Ok(Self {
            folder: folder.clone(),
            file: Mutex::new(Some(file.into())),
            identity,
            number: header.generation,
            written: Mutex::new(written),
            synced: Mutex::new(synced),
            syncing: Mutex::new(false),
            sync_ended: Condvar::default(),
            header: Mutex::new(Ok(header)),
        })
    }

    pub fn name(&self) -> FileName {
        FileName::Translog(self.number)
    }

    pub fn file_if_open(&self) -> Option<Arc<dyn OpenFile>> {
        self.file.lock().clone()
    }

    /// The file, which is opened again if it was closed.
    pub fn file(&self) -> Result<Arc<dyn OpenFile>> {
        let mut open = self.file.lock();
        if let Some(file) = &*open {
            return Ok(file.clone());
        }
        let file = self.folder.open(self.name())?;
        if self.length_in_place()?.is_none() {
            return Err(self.folder.damaged(self.name(), "another file has taken its place"));
        }
        Ok(open.insert(file.into()).clone())
    }

    /// Syncs the file and closes it. The caller keeps appends out meanwhile.
    pub fn close_file(&self) -> Result<()> {
        let length = self.written.lock().length;
        let synced = self.sync(length);
        *self.file.lock() = None;
        synced
    }

    pub fn length_in_place(&self) -> Result<Option<u64>> {
        let found = self.identity.length_in_place();
        found.map_err(|error| self.folder.error("find", self.name(), error))
    }

    /// Makes the first `length` bytes durable. Threads that arrive during one sync share the next.
    pub fn sync(&self, length: u64) -> Result<()> {
        let done = || self.synced.lock().length >= length;
        let mut syncing = self.sync_ended.wait_while(self.syncing.lock(), |&busy| busy && !done());
        if done() {
            return Ok(());
        }
        *syncing = true;
        drop(syncing);
        let mut header = self.header.lock();
        let synced = if done() { Ok(()) } else { self.sync_with_header(&mut header, false) };
        drop(header);
        *self.syncing.lock() = false;
        self.sync_ended.notify_all();
        synced
    }

    /// Syncs every record and then a header that vouches for them all.
    pub fn sync_completely(&self, continued: bool) -> Result<()> {
        let length = self.written.lock().length;
        self.sync(length)?;
        let mut header = self.header.lock();
        if header
            .as_ref()
            .is_ok_and(|header| (header.synced_length, header.continued) == (length, continued))
        {
            return Ok(());
        }
        self.sync_with_header(&mut header, continued)
    }

    fn sync_with_header(
        &self,
        state: &mut std::result::Result<Header, String>,
        continued: bool,
    ) -> Result<()> {
        let header = state.as_mut().map_err(|reason| Error::Failed(reason.clone()))?;
        let file = self.file()?;
        let (synced, written) = (*self.synced.lock(), *self.written.lock());
        header.synced_length = synced.length;
        header.continued = continued;
        let result = file.write_at(&header.encode(), 0).and_then(|()| file.sync());
        result
            .map(|()| *self.synced.lock() = written)
            .map_err(|error| self.folder.error("sync", self.name(), error))
            .inspect_err(|error| *state = Err(error.to_string()))
    }

    /// Runs `read` while the header is not being rewritten.
    pub fn paused<T>(&self, read: impl FnOnce() -> T) -> T {
        let _header = self.header.lock();
        read()
    }
}
