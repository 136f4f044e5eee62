//! Shipping one copy's log to another, and applying operations that have their numbers already.
//!
//! Every copy's history is a run of sequence numbers without gaps. A replica that holds
//! operations which its primary lacks gives them up by [`Shard::roll_back`].

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use shoal_mapping::ParsedDocs;

use super::write::{CHUNK, ROUND};
use super::{Core, Shard, Writer};
use crate::buffer::Content;
use crate::commit::Commit;
use crate::folder::{FileName, Folder};
use crate::translog::{Record, Translog};
use crate::{Directory, Error, Result};

/// Sequence numbers, each -1 before the first operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoints {
    /// The last operation in the log.
    pub max_seq_no: i64,
    /// The last that is durable here.
    pub synced: i64,
    /// The last that is known to be durable on every copy in sync.
    pub global: i64,
}

/// Consecutive records of the translog, for [`Shard::append`] on another copy.
pub struct LogChunk {
    pub records: Vec<u8>,
    pub last_seq_no: i64,
}

impl Shard {
    pub fn checkpoints(&self) -> Result<Checkpoints> {
        Ok(self.0.checkpoints(&*self.0.writer()?))
    }

    /// Raises the global checkpoint, though not past what is synced, and asks that the log be kept
    /// from the operation after `retain_after`. The next flush stores the one and heeds the other.
    pub fn set_checkpoints(&self, global: i64, retain_after: i64) -> Result<()> {
        let mut writer = self.0.writer()?;
        let synced = writer.translog.synced_seq_no();
        writer.global_checkpoint = writer.global_checkpoint.max(global.min(synced));
        writer.retain_after = retain_after;
        Ok(())
    }

    /// Each primary term that has operations, with the first sequence number of those, in order.
    pub fn terms(&self) -> Result<Vec<(u64, u64)>> {
        Ok(self.0.writer()?.translog.terms.0.clone())
    }

    /// Gives later writes this term, which may not be below one that the copy has seen.
    pub fn set_term(&self, term: u64) -> Result<()> {
        let _writer = self.0.writer()?;
        match self.0.primary_term.fetch_max(term, SeqCst) {
            known if known > term => Err(Error::out_of_step(format!(
                "the copy has seen primary term {known}, and cannot go back to {term}"
            ))),
            _ => Ok(()),
        }
    }

    /// The records that follow `after`. They take at most `max_bytes`, unless the first alone takes
    /// more. `None` if the log does not hold that point.
    pub fn read_log(&self, after: i64, max_bytes: usize) -> Result<Option<LogChunk>> {
        let excerpt = self.0.writer()?.translog.excerpt(after, max_bytes as u64)?;
        let Some(excerpt) = excerpt else { return Ok(None) };
        let (mut records, mut last) = (Vec::new(), after);
        let read = excerpt.read(|record, bytes| {
            let fits = records.is_empty() || records.len() + bytes.len() <= max_bytes;
            if fits {
                records.extend_from_slice(bytes);
                last = record.seq_no();
            }
            Ok(fits)
        });
        read.inspect_err(|error| self.0.note_failure(error))?;
        Ok(Some(LogChunk { records, last_seq_no: last }))
    }

    /// Applies what another copy's [`read_log`](Self::read_log) gave, as durably as the settings
    /// ask. Operations that are here already are passed over.
    pub fn append(&self, records: &[u8]) -> Result<()> {
        self.0.ensure_not_read_only()?;
        self.0.apply_records(records, |writer, records| self.0.hold_records(writer, records))?;
        self.0.sync_if_durable()
    }

    /// Discards the operations after `seq_no` from a copy that is not open, atomically.
    ///
    /// The copy goes back to its oldest commit, and gets a new log of the operations since.
    pub fn roll_back(directory: Arc<dyn Directory>, seq_no: i64) -> Result<()> {
        let folder = Folder(directory);
        let names = folder.list()?;
        let latest = Commit::read_latest(&folder, &names)?;
        let log = Translog::open(&folder, &latest)?;
        if seq_no >= log.written_seq_no() {
            return Ok(());
        }
        let oldest = Commit::read(&folder, *latest.retained.first().unwrap_or(&latest.generation))?;
        let records = log.excerpt(oldest.max_seq_no, u64::MAX)?;
        let Some(records) = records.filter(|_| seq_no >= latest.global_checkpoint) else {
            return Err(Error::out_of_step(format!(
                "the copy cannot go back to {seq_no}: its global checkpoint is {}",
                latest.global_checkpoint
            )));
        };
        // The new generation follows the old log, and is not chained to it.
        let translog = log.generation() + 1;
        let next = Commit {
            generation: latest.generation + 1,
            primary_term: latest.primary_term.max(log.terms.last()),
            global_checkpoint: latest.global_checkpoint,
            translog_generation: translog,
            oldest_translog: translog,
            retained: Vec::new(),
            next_segment: latest.next_segment,
            ..oldest
        };
        Translog::create_from(&folder, &next, &records, seq_no)
            .inspect_err(|_| folder.discard(FileName::Translog(translog)))?;
        next.write(&folder)
    }
}

impl Core {
    pub(super) fn checkpoints(&self, writer: &Writer) -> Checkpoints {
        let synced = writer.translog.synced_seq_no();
        let global =
            if self.settings.load().replicated { writer.global_checkpoint } else { synced };
        Checkpoints { max_seq_no: writer.translog.written_seq_no(), synced, global }
    }

    /// Logs those of the records that are new, and tells how many come before them.
    fn hold_records(&self, writer: &mut Writer, records: &[Record]) -> Result<usize> {
        let (next, terms) = (writer.buffers.next_seq_no, &writer.translog.terms);
        let known = records.iter().take_while(|record| record.meta().seq_no < next).count();
        let (old, new) = records.split_at(known);
        if let Some(other) =
            old.iter().map(Record::meta).find(|meta| terms.of(meta.seq_no) != meta.primary_term)
        {
            let reason = format!("the copy has operation {} from another term", other.seq_no);
            return Err(Error::out_of_step(reason));
        }
        let mut term = terms.last();
        for (expected, meta) in (next..).zip(new.iter().map(Record::meta)) {
            if meta.seq_no != expected || meta.primary_term < term {
                return Err(Error::out_of_step(format!(
                    "the copy expects operation {expected} in term {term} or later, \
                     not {} in term {}",
                    meta.seq_no, meta.primary_term
                )));
            }
            term = meta.primary_term;
        }
        let reserved = writer.translog.reserve(new.iter().map(Record::size).sum());
        reserved.inspect_err(|error| self.note_failure(error))?;
        new.iter().for_each(|record| writer.translog.add(record));
        self.primary_term.fetch_max(term, SeqCst);
        Ok(known)
    }

    /// Parses records side by side, and buffers them in order. `admit` sees each run of them under
    /// the lock, and tells how many to pass over.
    pub(super) fn apply_records(
        self: &Arc<Self>,
        mut bytes: &[u8],
        admit: impl Fn(&mut Writer, &[Record]) -> Result<usize>,
    ) -> Result<()> {
        while !bytes.is_empty() {
            self.throttle()?;
            let mut chunks = Vec::new();
            while !bytes.is_empty() && chunks.len() < ROUND / CHUNK {
                chunks.push(take_chunk(&mut bytes)?);
            }
            let mapping = self.mapping.load_full();
            let parse = |(records, size): (Vec<_>, usize)| {
                let mut docs = ParsedDocs::with_capacity(mapping.clone(), records.len(), size);
                for record in &records {
                    if let Record::Index(_, source) = record {
                        docs.parse_accepted(source)?;
                    }
                }
                Ok::<_, Error>((records, Arc::new(docs)))
            };
            for parsed in self.runtime.map(chunks, parse) {
                let ((records, docs), started) = (parsed?, Instant::now());
                let mut writer = self.writer_for_logging()?;
                let counts = self.critical(|| {
                    let known = admit(&mut writer, &records);
                    known.map(|known| buffer(&mut writer, &records, known, &docs))
                });
                self.finish_writes(writer)?;
                self.counters.count_writes(counts?, started.elapsed());
            }
        }
        Ok(())
    }
}

fn take_chunk<'a>(bytes: &mut &'a [u8]) -> Result<(Vec<Record<'a>>, usize)> {
    let (mut records, mut taken) = (Vec::new(), 0);
    while !bytes.is_empty() && taken < CHUNK {
        let unsound = || Error::illegal_argument("a record is cut short or fails its checksum");
        let (record, size) = Record::decode(bytes).ok_or_else(unsound)?;
        records.push(record);
        (*bytes, taken) = (&bytes[size..], taken + size);
    }
    Ok((records, taken))
}

/// Counts the documents and the deletes.
fn buffer(writer: &mut Writer, all: &[Record], known: usize, docs: &Arc<ParsedDocs>) -> [u64; 3] {
    let first = all[..known].iter().filter(|record| matches!(record, Record::Index(..))).count();
    let (mut indexed, mut deleted) = (0, 0);
    for record in &all[known..] {
        let (content, count) = match *record {
            Record::Index(..) => (Content::Document(docs, first + indexed), &mut indexed),
            Record::Delete(_, deleted_at) => (Content::Tombstone(deleted_at), &mut deleted),
        };
        *count += 1;
        // Whether it replaces anything is found out when its segment is published.
        writer.buffers.active.add(record.meta(), content, true);
        writer.buffers.next_seq_no = record.meta().seq_no + 1;
    }
    [indexed as u64, deleted as u64, 0]
}
