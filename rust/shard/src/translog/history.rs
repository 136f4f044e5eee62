//! Reading the log from a given operation on, while it is being written.

use super::Record;
use super::generation::{Mark, START};
use crate::folder::{FileName, Folder};
use crate::{OpenFile, Result};

/// How many of the latest writes keep their marks, as replicas mostly ask for those.
const RECENT: usize = 64;
/// The least distance between older marks.
const SPACING: u64 = 64 << 10;

/// Where a generation's records are: its start, its end, and some places between.
pub(super) struct GenerationIndex {
    pub number: u64,
    marks: Vec<Mark>,
}

impl GenerationIndex {
    pub fn new(number: u64, follows: i64) -> Self {
        Self { number, marks: vec![Mark { length: START, seq_no: follows }] }
    }

    pub fn start(&self) -> Mark {
        self.marks[0]
    }

    pub fn end(&self) -> Mark {
        self.marks[self.marks.len() - 1]
    }

    pub fn extend_to(&mut self, end: Mark) {
        if let Some(old @ 1..) = self.marks.len().checked_sub(RECENT)
            && self.marks[old].length - self.marks[old - 1].length < SPACING
        {
            self.marks.remove(old);
        }
        self.marks.push(end);
    }
}

/// A run of records. It holds their files open, and so outlives a trimming of the log.
pub(crate) struct Excerpt {
    folder: Folder,
    after: i64,
    parts: Vec<(FileName, Box<dyn OpenFile>, Vec<Mark>)>,
}

impl Excerpt {
    /// The operations that follow `after`: all of them, or else at least `bytes` of them.
    pub(super) fn new(
        folder: &Folder,
        generations: &[GenerationIndex],
        after: i64,
        mut bytes: u64,
    ) -> Result<Self> {
        let mut parts = Vec::new();
        for index in generations.iter().filter(|index| index.end().seq_no > after) {
            let first = index.marks.partition_point(|mark| mark.seq_no <= after).max(1) - 1;
            let marks = &index.marks[first..];
            let Some(wanted) = marks.get(1).map(|mark| mark.length.saturating_add(bytes)) else {
                continue;
            };
            let last = marks.partition_point(|mark| mark.length < wanted).min(marks.len() - 1);
            let name = FileName::Translog(index.number);
            parts.push((name, folder.open(name)?, marks[..=last].to_vec()));
            bytes = wanted.saturating_sub(marks[last].length);
            if bytes == 0 {
                break;
            }
        }
        Ok(Self { folder: folder.clone(), after, parts })
    }

    /// Gives `visit` each record and its bytes, for as long as it returns true.
    pub fn read(&self, mut visit: impl FnMut(Record, &[u8]) -> Result<bool>) -> Result<()> {
        let mut piece = Vec::new();
        for (name, file, marks) in &self.parts {
            for pair in marks.windows(2) {
                let (start, end) = (pair[0].length, pair[1].length);
                piece.resize((end - start) as usize, 0);
                let read = file.read_at(&mut piece, start);
                read.map_err(|error| self.folder.error("read", *name, error))?;
                let mut rest = &piece[..];
                while !rest.is_empty() {
                    let bad_record =
                        || super::bad_record(&self.folder, *name, end - rest.len() as u64);
                    let (record, size) = Record::decode(rest).ok_or_else(bad_record)?;
                    if record.seq_no() > self.after && !visit(record, &rest[..size])? {
                        return Ok(());
                    }
                    rest = &rest[size..];
                }
            }
        }
        Ok(())
    }
}
