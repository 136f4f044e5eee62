//! Reading the whole log: to open it, to replay it, or to check it.

use super::generation::{self, Generation, START};
use super::history::Outline;
use super::{Excerpt, Record, Translog, unsound};
use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::{Error, Result};

impl Translog {
    /// Checks the log that goes with `commit`, and then makes all of it durable.
    pub fn open(folder: &Folder, commit: &Commit) -> Result<Self> {
        let (mut outlines, mut terms) = (Vec::<Outline>::new(), commit.terms.clone());
        let mut before = None;
        let (reader, end) = loop {
            let number = commit.oldest_translog + outlines.len() as u64;
            let reader = generation::Reader::open(folder, commit.copy_id, number)?;
            let mut outline = Outline::new(number, reader.header.follows);
            let end = reader.read(|record, end| {
                if record.seq_no() > commit.max_seq_no {
                    terms.note(record.meta());
                }
                outline.extend_to(end);
            })?;
            if outlines.last().is_some_and(|it| it.end().seq_no != reader.header.follows) {
                let problem = "it does not go on where the one before it ends";
                return Err(folder.damaged(FileName::Translog(number), problem));
            }
            outlines.push(outline);
            if !reader.header.continued {
                break (reader, end);
            }
            before = Some((reader, end));
        };
        let (header, torn) = (reader.header, reader.file_length() > START);
        let name = FileName::Translog(header.generation);
        if end.seq_no < commit.max_seq_no {
            return Err(unsound(folder, name, end.length));
        }
        // The process may have died between writing the header that leads here and syncing it.
        if let Some((reader, end)) = before {
            let name = FileName::Translog(reader.header.generation);
            let synced = reader.rewrite_unvouched(end)?.sync();
            synced.map_err(|error| folder.error("sync", name, error))?;
        }
        let file = if torn { reader.rewrite_unvouched(end)? } else { folder.open(name)? };
        let current = Generation::new(folder, file, header, end);
        current.settle(false)?;
        Ok(Self { torn, ..Self::new(folder, commit, current, outlines, terms) })
    }

    /// Makes the log that follows `commit` from another's records, up to `last`, durably.
    pub fn create_from(
        folder: &Folder,
        commit: &Commit,
        records: &Excerpt,
        last: i64,
    ) -> Result<()> {
        let mut log = Self::create(folder, commit)?;
        let flush = |log: &mut Self| log.reserve(0).and_then(|()| log.write());
        records.read(|record: Record, _| {
            if record.seq_no() <= last {
                log.add(&record);
            }
            if log.pending.len() >= 1 << 20 {
                flush(&mut log)?;
            }
            Ok(record.seq_no() < last)
        })?;
        flush(&mut log)?;
        log.settle()
    }

    /// Reads every generation back, and gives an error for each that is damaged.
    pub fn verify(&self) -> Vec<Error> {
        let verify = |outline: &Outline| {
            let reader = generation::Reader::open(&self.folder, self.copy_id, outline.number)?;
            match reader.read(|_, _| ())?.length {
                end if end < outline.end().length => {
                    Err(unsound(&self.folder, FileName::Translog(outline.number), end))
                }
                _ => Ok(()),
            }
        };
        self.current.paused(|| self.outlines.iter().map(verify).filter_map(Result::err).collect())
    }
}
