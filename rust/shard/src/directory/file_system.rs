//! A folder of the real file system.

use std::ffi::{CStr, CString};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use memmap2::{Mmap, MmapOptions, UncheckedAdvice};
use rustix::fs::{AtFlags, Dir, Mode, OFlags, Stat};
use rustix::io::{Errno, retry_on_intr};
use shoal_base::locks::Mutex;

use super::{Directory, FileIdentity, MappedFile, OpenFile};

/// The folder is held open only while one of its files is, so an idle shard takes no descriptor.
///
/// A folder that takes its name, as a restored backup does, is never read or written.
pub struct FsDirectory {
    path: PathBuf,
    inode: Inode,
    handle: Mutex<Weak<fs::File>>,
    read_only: bool,
}

/// The numbers of a device and of a file on it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Inode(u64, u64);

impl From<Stat> for Inode {
    fn from(stat: Stat) -> Self {
        Self(stat.st_dev as _, stat.st_ino as _)
    }
}

impl FsDirectory {
    /// A folder that exists already.
    pub fn new(path: impl Into<PathBuf>) -> crate::Result<Self> {
        let given = path.into();
        let found = std::path::absolute(&given).and_then(|path| {
            let inode = rustix::fs::stat(&path)?.into();
            Ok(Self { path, inode, handle: Mutex::default(), read_only: false })
        });
        found.map_err(|error| crate::Error::io("open", given.display().to_string(), error))
    }

    pub fn read_only(path: impl Into<PathBuf>) -> crate::Result<Self> {
        Ok(Self { read_only: true, ..Self::new(path)? })
    }

    /// Makes the folder and any missing parents, durably.
    pub fn create_all(path: impl Into<PathBuf>) -> crate::Result<Self> {
        let path = path.into();
        match std::path::absolute(&path).and_then(|path| create_durably(&path)) {
            Ok(()) => Self::new(path),
            Err(error) => Err(crate::Error::io("create", path.display().to_string(), error)),
        }
    }

    fn handle(&self) -> io::Result<Arc<fs::File>> {
        let mut shared = self.handle.lock();
        if let Some(handle) = shared.upgrade() {
            return Ok(handle);
        }
        let handle = Arc::new(fs::File::open(&self.path)?);
        if Inode::from(rustix::fs::fstat(&handle)?) != self.inode {
            return Err(io::Error::new(ErrorKind::NotFound, "its folder has been replaced"));
        }
        *shared = Arc::downgrade(&handle);
        Ok(handle)
    }

    fn file(&self, name: &str, flags: OFlags) -> io::Result<FsFile> {
        let (flags, mode) = (flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666));
        let folder = self.handle()?;
        let file = retry_on_intr(|| rustix::fs::openat(&folder, name, flags, mode))?.into();
        Ok(FsFile { file, path: self.path.join(name), _folder: folder })
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    create_durably(parent)?;
    fs::create_dir_all(path)?;
    fs::File::open(parent)?.sync_all()
}

impl Directory for FsDirectory {
    fn free_bytes(&self) -> Option<u64> {
        let disk = rustix::fs::statvfs(self.path()).ok()?;
        Some(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(self.handle()?)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(self.file(name, OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC)?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        Ok(Box::new(self.file(name, if self.read_only { OFlags::RDONLY } else { OFlags::RDWR })?))
    }

    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>> {
        let open = self.file(name, OFlags::RDONLY)?;
        // SAFETY: the node's lock keeps other writers out of the folder, and a shard never changes
        // a file while it has that file mapped.
        Ok(Arc::new(unsafe { Mmap::map(&open.file)? }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let folder = self.handle()?;
        Ok(rustix::fs::renameat(&folder, from, &folder, to)?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(self.handle()?, name, AtFlags::empty())?)
    }

    fn sync(&self) -> io::Result<()> {
        self.handle()?.sync_all()
    }

    fn is_read_only(&self) -> bool {
        self.read_only
    }
}

struct FsFile {
    file: fs::File,
    path: PathBuf,
    _folder: Arc<fs::File>,
}

impl OpenFile for FsFile {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(bytes, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn allocate(&self, offset: u64, length: u64) -> io::Result<()> {
        let flags = rustix::fs::FallocateFlags::empty();
        match retry_on_intr(|| rustix::fs::fallocate(&self.file, flags, offset, length)) {
            Err(Errno::OPNOTSUPP) => Err(ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn write_back(&self) {
        use std::os::fd::AsRawFd;
        // SAFETY: the descriptor is open, and no memory is passed. Since this does not wait, any
        // failure of the disk is left for the next sync to report.
        unsafe { libc::sync_file_range(self.file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    fn identity(&self) -> io::Result<Box<dyn FileIdentity>> {
        // SAFETY: the mapping is never read.
        let pin = unsafe { MmapOptions::new().len(1).map(&self.file)? };
        let path = CString::new(self.path.clone().into_os_string().into_vec())?;
        Ok(Box::new(FsIdentity { path, inode: rustix::fs::fstat(&self.file)?.into(), _pin: pin }))
    }
}

struct FsIdentity {
    path: CString,
    inode: Inode,
    /// A file system soon gives the number of a removed inode to a new one. A mapping takes no
    /// descriptor, but keeps in use the inodes of both the file and its folder.
    _pin: Mmap,
}

impl FileIdentity for FsIdentity {
    fn length_in_place(&self) -> io::Result<Option<u64>> {
        match inode_and_length(&self.path) {
            Ok((inode, length)) => Ok((inode == self.inode).then_some(length)),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::STALE) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// It does not ask for the file's times: once those were read, Linux updates them at the next
/// write, and NFS flushes the file to learn them.
fn inode_and_length(path: &CStr) -> rustix::io::Result<(Inode, u64)> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, StatxFlags, makedev, statx};
        match statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE) {
            Err(Errno::NOSYS) => {}
            found => {
                let found = found?;
                let device = makedev(found.stx_dev_major, found.stx_dev_minor);
                return Ok((Inode(device, found.stx_ino), found.stx_size));
            }
        }
    }
    rustix::fs::stat(path).map(|stat| (stat.into(), stat.st_size as u64))
}

impl MappedFile for Mmap {
    fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back the same.
        // This is only advice, and failing to take it changes nothing.
        let _ = unsafe { self.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}
