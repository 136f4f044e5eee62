//! Reading the whole log: to open it, to replay it, or to check it.

use super::generation::{self, Generation, START};
use super::history::GenerationIndex;
use super::{Excerpt, Record, Translog, bad_record};
use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::{Error, Result};

impl Translog {
    /// Checks the log that goes with `commit`, and then makes all of it durable, unless the
    /// folder is read-only.
    pub fn open(folder: &Folder, commit: &Commit) -> Result<Self> {
        let (mut generations, mut terms) = (Vec::<GenerationIndex>::new(), commit.terms.clone());
        let mut before = None;
        let (reader, end) = loop {
            let number = commit.oldest_translog + generations.len() as u64;
            let reader = generation::Reader::open(folder, commit.copy_id, number)?;
            let mut index = GenerationIndex::new(number, reader.header.follows);
            let end = reader.read(|record, end| {
                if record.seq_no() > commit.max_seq_no {
                    terms.note(record.meta());
                }
                index.extend_to(end);
            })?;
            if generations.last().is_some_and(|index| index.end().seq_no != reader.header.follows) {
                let problem = "it does not go on where the one before it ends";
                return Err(folder.damaged(FileName::Translog(number), problem));
            }
            generations.push(index);
            if !reader.header.continued {
                break (reader, end);
            }
            before = Some((reader, end));
        };
        let (header, torn) = (reader.header, reader.file_length() > START);
        let name = FileName::Translog(header.generation);
        if end.seq_no < commit.max_seq_no {
            return Err(bad_record(folder, name, end.length));
        }
        if folder.is_read_only() {
            let current = Generation::new(folder, folder.open(name)?, header, end)?;
            *current.synced.lock() = end;
            return Ok(Self::new(folder, commit, current, generations, terms));
        }
        // The process may have died between writing the header that leads here and syncing it.
        if let Some((reader, end)) = before {
            let name = FileName::Translog(reader.header.generation);
            let synced = reader.rewrite_unsynced(end)?.sync();
            synced.map_err(|error| folder.error("sync", name, error))?;
        }
        let file = if torn { reader.rewrite_unsynced(end)? } else { folder.open(name)? };
        let current = Generation::new(folder, file, header, end)?;
        current.sync_completely(false)?;
        Ok(Self { torn, ..Self::new(folder, commit, current, generations, terms) })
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
        log.sync_completely()
    }

    /// Reads every generation back, and gives an error for each that is damaged.
    pub fn verify(&self) -> Vec<Error> {
        let verify = |index: &GenerationIndex| {
            let reader = generation::Reader::open(&self.folder, self.copy_id, index.number)?;
            match reader.read(|_, _| ())?.length {
                end if end < index.end().length => {
                    Err(bad_record(&self.folder, FileName::Translog(index.number), end))
                }
                _ => Ok(()),
            }
        };
        self.current
            .paused(|| self.generations.iter().map(verify).filter_map(Result::err).collect())
    }
}
