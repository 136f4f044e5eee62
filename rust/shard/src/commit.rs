//! Commit points, which say what a shard consists of, and the deletions that they name.
//!
//! ```text
//! N.commit      = envelope(the JSON of `Commit`)
//! S-N.deletions = envelope(segment_id:u128 rows)        rows in Roaring's portable format
//! ```
//!
//! The highest commit point counts. It names the older ones that are retained beside it.

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::envelope::{self, Fields};
use crate::folder::{FileName, Folder};
use crate::terms::Terms;

/// Sequence numbers are -1 before the first operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub generation: u64,
    /// A random id that the translog repeats, so that the files of two copies cannot be mixed.
    pub copy_id: u128,
    pub primary_term: u64,
    /// The segments reflect every operation up to this one, and no other.
    pub max_seq_no: i64,
    pub terms: Terms,
    pub global_checkpoint: i64,
    /// Every later operation is in this generation of the translog, or one after it.
    pub translog_generation: u64,
    /// Where the log starts. It reaches back to every retained commit, and may reach further.
    pub oldest_translog: u64,
    /// Older commits, oldest first. That one, or else this, is not past the global checkpoint.
    pub retained: Vec<u64>,
    pub next_segment: u64,
    pub segments: Vec<CommittedSegment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommittedSegment {
    pub number: u64,
    pub id: u128,
    pub deleted_rows: u64,
    /// The commit that wrote its deletions, if it has any.
    pub deletions: Option<u64>,
}

impl Commit {
    pub fn read_latest(folder: &Folder, files: &[FileName]) -> Result<Self> {
        let generations = files.iter().filter_map(|name| match name {
            FileName::Commit(generation) => Some(*generation),
            _ => None,
        });
        let missing = || crate::Error::Damaged {
            file: folder.path(),
            problem: "its .commit file is missing".into(),
        };
        Self::read(folder, generations.max().ok_or_else(missing)?)
    }

    pub fn read(folder: &Folder, generation: u64) -> Result<Self> {
        let name = FileName::Commit(generation);
        let bytes = folder.map(name)?;
        serde_json::from_slice(envelope::unwrap(folder, name, (*bytes).as_ref())?)
            .map_err(|error| folder.damaged(name, format!("it cannot be read ({error})")))
    }

    /// Makes this the folder's commit. The files that it names must have been synced.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        let json = serde_json::to_vec(self).expect("a commit is plain data");
        let bytes = envelope::wrap(FileName::PendingCommit, &json);
        // While the file is open, the steps below cannot fail for want of a descriptor.
        let _open = folder.write(FileName::PendingCommit, &bytes)?;
        // The names of its files must be durable before its own can be.
        folder.sync()?;
        folder.rename(FileName::PendingCommit, FileName::Commit(self.generation))?;
        folder.sync()
    }

    /// The retained commits and then this one.
    pub fn with_retained(self, folder: &Folder) -> Result<Vec<Self>> {
        let retained: Vec<_> =
            self.retained.iter().map(|&generation| Self::read(folder, generation)).collect();
        retained.into_iter().chain([Ok(self)]).collect()
    }

    /// Whether any of these commits, of which the last is the latest, needs the file.
    pub fn any_needs(commits: &[Self], name: FileName) -> bool {
        match name {
            FileName::Translog(_) => commits.last().is_some_and(|latest| latest.needs(name)),
            _ => commits.iter().any(|commit| commit.needs(name)),
        }
    }

    /// Whether recovering from this commit may read the file.
    pub fn needs(&self, name: FileName) -> bool {
        match name {
            FileName::Segment(number) => {
                self.segments.iter().any(|segment| segment.number == number)
            }
            FileName::Deletions { .. } => {
                self.segments.iter().any(|segment| segment.deletions_file() == Some(name))
            }
            FileName::Commit(generation) => generation == self.generation,
            FileName::PendingCommit => false,
            FileName::Translog(generation) => generation >= self.oldest_translog,
        }
    }
}

impl CommittedSegment {
    fn deletions_file(&self) -> Option<FileName> {
        self.deletions.map(|commit| FileName::Deletions { segment: self.number, commit })
    }

    pub fn write_deletions(&self, folder: &Folder, rows: &RoaringBitmap) -> Result<()> {
        let Some(name) = self.deletions_file() else { return Ok(()) };
        let mut payload = self.id.to_le_bytes().to_vec();
        rows.serialize_into(&mut payload).expect("a vector takes any write");
        folder.write(name, &envelope::wrap(name, &payload)).map(drop)
    }

    pub fn read_deletions(&self, folder: &Folder) -> Result<RoaringBitmap> {
        let Some(name) = self.deletions_file() else { return Ok(RoaringBitmap::new()) };
        let bytes = folder.map(name)?;
        let mut fields = Fields(envelope::unwrap(folder, name, (*bytes).as_ref())?);
        let id = fields.u128();
        RoaringBitmap::deserialize_from(fields.0)
            .ok()
            .filter(|rows| id == Some(self.id) && rows.len() == self.deleted_rows)
            .ok_or_else(|| folder.damaged(name, "it is not the file that the commit names"))
    }
}
