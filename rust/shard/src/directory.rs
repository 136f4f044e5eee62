//! The seam between a shard and the file system, through which tests break things.

use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::{Mmap, UncheckedAdvice};
use rustix::fs::{AtFlags, Dir, Mode, OFlags};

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
    /// A hint to start writing to the disk, so that the next sync has less to wait for.
    fn write_back(&self) {}
}

pub trait MappedFile: AsRef<[u8]> + Send + Sync {
    /// Takes the pages out of this process's resident memory, until they are next read.
    fn release(&self);
}

/// A folder of the real file system, held open.
///
/// So a sync needs no free descriptor, and another folder that takes this one's name, as a
/// restored backup does, is never written to.
pub struct FsDirectory {
    path: PathBuf,
    handle: fs::File,
}

impl FsDirectory {
    /// A folder that exists already.
    pub fn new(path: impl Into<PathBuf>) -> crate::Result<Self> {
        let path = path.into();
        match fs::File::open(&path) {
            Ok(handle) => Ok(Self { path, handle }),
            Err(error) => Err(crate::Error::io("open", path.display().to_string(), error)),
        }
    }

    /// Makes the folder and any missing parents, durably.
    pub fn create_all(path: impl Into<PathBuf>) -> crate::Result<Self> {
        let path = path.into();
        match std::path::absolute(&path).and_then(|path| create_durably(&path)) {
            Ok(()) => Self::new(path),
            Err(error) => Err(crate::Error::io("create", path.display().to_string(), error)),
        }
    }

    fn file(&self, name: &str, flags: OFlags) -> io::Result<fs::File> {
        let (flags, mode) = (flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666));
        let open = || rustix::fs::openat(&self.handle, name, flags, mode);
        Ok(rustix::io::retry_on_intr(open)?.into())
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
        &self.path
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.handle)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(self.file(name, OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC)?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(self.file(name, OFlags::RDWR)?))
    }

    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>> {
        let file = self.file(name, OFlags::RDONLY)?;
        // SAFETY: the node's lock keeps other writers out of the folder, and a shard never changes
        // a file while it has that file mapped.
        Ok(Arc::new(unsafe { Mmap::map(&file)? }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.handle, from, &self.handle, to)?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.handle, name, AtFlags::empty())?)
    }

    fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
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

    #[cfg(target_os = "linux")]
    fn write_back(&self) {
        use std::os::fd::AsRawFd;
        // SAFETY: the descriptor is open, and no memory is passed. Since this does not wait, any
        // failure of the disk is left for the next sync to report.
        unsafe { libc::sync_file_range(self.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

impl MappedFile for Mmap {
    fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back the same.
        // This is only advice, and failing to take it changes nothing.
        let _ = unsafe { self.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}
