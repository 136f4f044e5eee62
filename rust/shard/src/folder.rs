//! A shard's folder: the names of its files, and errors that say which file failed.

use std::fmt;
use std::io;
use std::sync::Arc;

use crate::{Directory, Error, MappedFile, OpenFile, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileName {
    Segment(u64),
    /// A segment's deleted rows, as first written by one commit.
    Deletions {
        segment: u64,
        commit: u64,
    },
    Commit(u64),
    /// A commit point that is still being written.
    PendingCommit,
    Translog(u64),
}

impl FileName {
    /// `None` for a file that a shard would not have made.
    pub fn parse(name: &str) -> Option<Self> {
        let parsed = match name.split_once('.')? {
            ("pending", "commit") => Self::PendingCommit,
            (number, "commit") => Self::Commit(number.parse().ok()?),
            (number, "segment") => Self::Segment(number.parse().ok()?),
            (number, "translog") => Self::Translog(number.parse().ok()?),
            (numbers, "deletions") => {
                let (segment, commit) = numbers.split_once('-')?;
                Self::Deletions { segment: segment.parse().ok()?, commit: commit.parse().ok()? }
            }
            _ => return None,
        };
        (parsed.to_string() == name).then_some(parsed)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Segment(number) => write!(f, "{number}.segment"),
            Self::Deletions { segment, commit } => write!(f, "{segment}-{commit}.deletions"),
            Self::Commit(generation) => write!(f, "{generation}.commit"),
            Self::PendingCommit => write!(f, "pending.commit"),
            Self::Translog(generation) => write!(f, "{generation}.translog"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Folder(pub Arc<dyn Directory>);

impl Folder {
    pub fn path(&self) -> String {
        self.0.path().display().to_string()
    }

    pub fn free_bytes(&self) -> Option<u64> {
        self.0.free_bytes()
    }

    pub fn is_read_only(&self) -> bool {
        self.0.is_read_only()
    }

    pub fn path_of(&self, name: FileName) -> String {
        self.0.path().join(name.to_string()).display().to_string()
    }

    pub fn error(&self, action: &'static str, name: FileName, source: io::Error) -> Error {
        match source.kind() {
            io::ErrorKind::NotFound if action == "open" => self.damaged(name, "it is missing"),
            io::ErrorKind::UnexpectedEof => self.damaged(name, "it is cut short"),
            // A sync that fails for want of room has lost data all the same.
            _ if action == "sync" => Error::Io { action, file: self.path_of(name), source },
            _ => Error::io(action, self.path_of(name), source),
        }
    }

    pub fn damaged(&self, name: FileName, problem: impl Into<String>) -> Error {
        let (file, problem) = (self.path_of(name), problem.into());
        match name {
            FileName::Translog(_) => Error::TranslogDamaged { file, problem },
            _ => Error::Damaged { file, problem },
        }
    }

    pub fn list(&self) -> Result<Vec<FileName>> {
        let names = self.0.list().map_err(|error| Error::io("list", self.path(), error))?;
        Ok(names.iter().filter_map(|name| FileName::parse(name)).collect())
    }

    pub fn create(&self, name: FileName) -> Result<Box<dyn OpenFile>> {
        self.0.create(&name.to_string()).map_err(|error| self.error("create", name, error))
    }

    pub fn open(&self, name: FileName) -> Result<Box<dyn OpenFile>> {
        self.0.open(&name.to_string()).map_err(|error| self.error("open", name, error))
    }

    pub fn map(&self, name: FileName) -> Result<Arc<dyn MappedFile>> {
        self.0.map(&name.to_string()).map_err(|error| self.error("open", name, error))
    }

    /// Writes and syncs a whole file. Its name is durable only once the folder is synced.
    pub fn write(&self, name: FileName, bytes: &[u8]) -> Result<Box<dyn OpenFile>> {
        let file = self.create(name)?;
        file.write_at(bytes, 0).map_err(|error| self.error("write", name, error))?;
        file.sync().map_err(|error| self.error("sync", name, error))?;
        Ok(file)
    }

    pub fn rename(&self, from: FileName, to: FileName) -> Result<()> {
        let renamed = self.0.rename(&from.to_string(), &to.to_string());
        renamed.map_err(|error| self.error("create", to, error))
    }

    /// Removes a file that nothing needs. If that fails, the next commit or opening tries again.
    pub fn discard(&self, name: FileName) {
        if !self.is_read_only() {
            let _ = self.0.remove(&name.to_string());
        }
    }

    pub fn sync(&self) -> Result<()> {
        self.0.sync().map_err(|source| Error::Io { action: "sync", file: self.path(), source })
    }
}
