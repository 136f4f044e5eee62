//! A write-only folder whose files lie end to end in one open file.
//!
//! A backup that is to be sent elsewhere waits in one. The file needs no name, so nothing is left
//! of it however the process ends.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use shoal_base::locks::Mutex;

use super::{Directory, FileIdentity, MappedFile, OpenFile};

#[derive(Clone)]
pub struct SpooledFile {
    pub name: String,
    pub offset: u64,
    pub length: u64,
}

/// Only the newest file can grow. Nothing is synced.
#[derive(Clone)]
pub struct Spool(Arc<(fs::File, Mutex<Vec<SpooledFile>>)>);

impl Spool {
    /// The files are put after what `file` holds already.
    pub fn new(file: fs::File) -> Self {
        Self(Arc::new((file, Mutex::default())))
    }

    pub fn files(&self) -> Vec<SpooledFile> {
        self.0.1.lock().clone()
    }
}

fn unsupported<T>() -> io::Result<T> {
    Err(ErrorKind::Unsupported.into())
}

impl Directory for Spool {
    fn path(&self) -> &Path {
        Path::new("the backup's temporary copy")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.files().into_iter().map(|file| file.name).collect())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        let (mut files, offset) = (self.0.1.lock(), self.0.0.metadata()?.len());
        files.push(SpooledFile { name: name.into(), offset, length: 0 });
        Ok(Box::new(Part { spool: self.clone(), place: files.len() - 1 }))
    }

    fn open(&self, _: &str) -> io::Result<Box<dyn OpenFile>> {
        unsupported()
    }

    fn map(&self, _: &str) -> io::Result<Arc<dyn MappedFile>> {
        unsupported()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut files = self.0.1.lock();
        let file = files.iter_mut().find(|file| file.name == from).ok_or(ErrorKind::NotFound)?;
        file.name = to.into();
        Ok(())
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        unsupported()
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
struct Part {
    spool: Spool,
    place: usize,
}

impl OpenFile for Part {
    fn read_at(&self, _: &mut [u8], _: u64) -> io::Result<()> {
        unsupported()
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (mut files, end) = (self.spool.0.1.lock(), offset + bytes.len() as u64);
        let is_newest = self.place == files.len() - 1;
        let file = &mut files[self.place];
        if end > file.length && !is_newest {
            return unsupported();
        }
        self.spool.0.0.write_all_at(bytes, file.offset + offset)?;
        file.length = file.length.max(end);
        Ok(())
    }

    fn allocate(&self, _: u64, _: u64) -> io::Result<()> {
        unsupported()
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn identity(&self) -> io::Result<Box<dyn FileIdentity>> {
        Ok(Box::new(self.clone()))
    }
}

impl FileIdentity for Part {
    fn length_in_place(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.spool.0.1.lock()[self.place].length))
    }
}
