//! The seam between a shard and the file system, through which tests break things.

mod file_system;
mod spool;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use file_system::FsDirectory;
pub use spool::{Spool, SpooledFile};

/// A flat folder of files.
///
/// A crash may undo any creation, renaming or removal since the last [`sync`](Self::sync). It may
/// also undo any of the 512-byte sectors written to a file since that file's last sync, but
/// leaves each sector whole, old or new.
pub trait Directory: Send + Sync {
    /// What errors call the folder.
    fn path(&self) -> &Path;
    fn list(&self) -> io::Result<Vec<String>>;
    /// Makes an empty file, or empties the one that has this name.
    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>>;
    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>>;
    /// The bytes of a file that nothing is writing to. They outlive its removal.
    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>>;
    /// Atomic, and replaces `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// It needs no free descriptor while one of the folder's files is open.
    fn sync(&self) -> io::Result<()>;
    /// The room that is left on the disk, if that is known.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// Whether files can only be read. A shard in such a folder changes nothing in it.
    fn is_read_only(&self) -> bool {
        false
    }
}

/// If a file is closed with writes that are not synced, and is neither mapped nor open elsewhere,
/// a failure to write them may never be reported.
pub trait OpenFile: Send + Sync {
    /// Fills all of `bytes`. It works after the file's removal too.
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Extends the file with zeros that take room on the disk but need not be written.
    /// Fails with `Unsupported` where that cannot be done.
    fn allocate(&self, offset: u64, length: u64) -> io::Result<()>;
    /// Makes the bytes and the length durable. After a failure it is unknown which are.
    fn sync(&self) -> io::Result<()>;
    /// A hint to start writing to the disk, so that the next sync has less to wait for.
    fn write_back(&self) {}
    /// The file must not be empty.
    fn identity(&self) -> io::Result<Box<dyn FileIdentity>>;
}

/// Tells a file from any that takes its place, without holding it open.
pub trait FileIdentity: Send + Sync {
    /// The file's length, or `None` if its path now leads to another file or to none.
    fn length_in_place(&self) -> io::Result<Option<u64>>;
}

pub trait MappedFile: AsRef<[u8]> + Send + Sync {
    /// Takes the pages out of this process's resident memory, until they are next read.
    fn release(&self);
}
