//! The seam between a shard and the file system, through which tests break things.

use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::{Mmap, UncheckedAdvice};

/// A flat folder of files.
///
/// A crash may undo any creation, renaming or removal since the last [`sync`](Self::sync). It may
/// also undo any of the 512-byte sectors written to a file since that file's last sync, but
/// leaves each sector whole, old or new.
pub trait Directory: Send + Sync {
    /// What errors call the folder.
    fn path(&self) -> &Path;
    fn list(&self) -> io::Result<Vec<String>>;
    /// Makes an empty file to write to, or empties the one that has this name.
    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>>;
    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>>;
    /// The bytes of a file that nothing is writing to. They outlive its removal.
    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>>;
    /// Atomic, and replaces `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

pub trait OpenFile: Send + Sync {
    /// Fills all of `bytes`. It works after the file's removal too.
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    /// Extends the file with zeros that take room on the disk but need not be written.
    /// Fails with `Unsupported` where that cannot be done.
    fn allocate(&self, offset: u64, length: u64) -> io::Result<()>;
    /// Makes the bytes and the length durable. After a failure it is unknown which are.
    fn sync(&self) -> io::Result<()>;
}

pub trait MappedFile: AsRef<[u8]> + Send + Sync {
    /// Takes the pages out of this process's resident memory, until they are next read.
    fn release(&self);
}

/// A folder of the real file system.
pub struct FsDirectory(PathBuf);

impl FsDirectory {
    /// A folder that exists already.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Makes the folder and any missing parents, durably.
    pub fn create_all(path: impl Into<PathBuf>) -> crate::Result<Self> {
        let path = path.into();
        match std::path::absolute(&path).and_then(|path| create_durably(&path)) {
            Ok(()) => Ok(Self(path)),
            Err(error) => Err(crate::Error::io("create", path.display().to_string(), error)),
        }
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_durably(parent)?;
    fs::create_dir_all(path)?;
    fs::File::open(parent)?.sync_all()
}

impl Directory for FsDirectory {
    fn path(&self) -> &Path {
        &self.0
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        fs::read_dir(&self.0)?.map(|entry| entry.map(name)).collect()
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(fs::File::create(self.0.join(name))?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(fs::File::options().read(true).write(true).open(self.0.join(name))?))
    }

    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>> {
        let file = fs::File::open(self.0.join(name))?;
        // SAFETY: the node's lock keeps other writers out of the folder, and a shard never changes
        // a file while it has that file mapped.
        Ok(Arc::new(unsafe { Mmap::map(&file)? }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        fs::File::open(&self.0)?.sync_all()
    }
}

impl OpenFile for fs::File {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(bytes, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn allocate(&self, offset: u64, length: u64) -> io::Result<()> {
        let flags = rustix::fs::FallocateFlags::empty();
        match rustix::io::retry_on_intr(|| rustix::fs::fallocate(self, flags, offset, length)) {
            Err(rustix::io::Errno::OPNOTSUPP) => Err(io::ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

impl MappedFile for Mmap {
    fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back the same.
        // This is only advice, and failing to take it changes nothing.
        let _ = unsafe { self.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}
