//! The write path: parse without the lock; check, number, buffer and log under it; then sync.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use shoal_mapping::{Mapping, Parsed, ParsedDocs};

use super::apply::Applier;
use super::guards::WriterGuard;
use super::{Core, Shard, now_millis};
use crate::translog::Record;
use crate::update::Update;
use crate::{Action, Durability, Error, Operation, Outcome, Result, Written};

/// The size of a chunk: one thread parses it, and it is applied under one acquisition of the lock.
pub(super) const CHUNK: usize = 256 << 10;
/// The bytes that are parsed before any of them is applied. The first round is one chunk, since
/// the documents after one that needs a mapping update must be parsed again.
pub(super) const ROUND: usize = 4 << 20;
/// A chunk ends early once its documents repeat this many bytes of values, as by `copy_to`.
const MAX_EXCESS: usize = 16 * CHUNK;

/// A run of writes has stopped at an operation that needs a mapping update.
pub(crate) struct Stop {
    pub at: usize,
    pub mapping_update: Value,
}

/// What can be decided about an operation without the lock.
pub(super) enum Prepared<'a> {
    Document(usize),
    Update(Box<Update<'a>>),
    Delete,
    NeedsMapping(Box<Value>),
    Refused(Box<Error>),
}

pub(super) struct Chunk<'a> {
    pub start: usize,
    pub docs: Arc<ParsedDocs>,
    pub prepared: Vec<Prepared<'a>>,
    /// The size in bytes of the chunk's translog records.
    pub bytes: usize,
}

pub(super) fn log_size(operation: &Operation, source: &[u8]) -> usize {
    Record::OVERHEAD + operation.id.len() + operation.routing.map_or(0, str::len) + source.len()
}

impl<'a> Chunk<'a> {
    fn prepare(
        mapping: Arc<Mapping>,
        (range, bytes): (Range<usize>, usize),
        operation: &impl Fn(usize) -> Operation<'a>,
    ) -> Self {
        let sources = range.clone().map(operation);
        let sources =
            sources.filter(|source| matches!(source.action, Action::Index | Action::Create));
        let (count, size) =
            sources.fold((0, 0), |(count, size), source| (count + 1, size + source.body.len()));
        let mut docs = ParsedDocs::with_capacity(mapping, count, size + size / 16);
        let (start, mut prepared) = (range.start, Vec::with_capacity(range.len()));
        for operation in range.map(operation) {
            let step = operation.validate().and_then(|()| match operation.action {
                Action::Delete => Ok(Prepared::Delete),
                Action::Update => Ok(Prepared::Update(Update::parse(operation.body)?.into())),
                Action::Index | Action::Create => Ok(match docs.parse(operation.body)? {
                    Parsed::Ready(doc) => Prepared::Document(doc),
                    Parsed::NeedsMapping(update) => Prepared::NeedsMapping(update.into()),
                }),
            });
            prepared.push(step.unwrap_or_else(|error| Prepared::Refused(error.into())));
            if matches!(prepared.last(), Some(Prepared::NeedsMapping(_)))
                || docs.excess() > MAX_EXCESS
            {
                break;
            }
        }
        Self { start, docs: Arc::new(docs), prepared, bytes }
    }
}

impl Shard {
    /// Applies one write, as durably as the settings ask.
    pub fn write(&self, operation: Operation) -> Result<Written> {
        let written = self.write_unsynced(operation)?;
        // A no-op syncs too: the write that it found may not be durable yet.
        if let Written::Done(_) = written {
            self.sync_if_durable().map_err(Error::after_applying)?;
        }
        Ok(written)
    }

    /// Applies one write. It may be acknowledged after [`sync_if_durable`](Self::sync_if_durable).
    pub fn write_unsynced(&self, operation: Operation) -> Result<Written> {
        let mut result = None;
        let on_result = |_, outcome| result = Some(outcome);
        let stop = self.0.write_all(1, |_| operation, |_| Ok(()), on_result)?;
        if let Some(Stop { mapping_update: update, .. }) = stop {
            return Ok(Written::NeedsMapping(update));
        }
        result.expect("an operation that did not stop has a result").map(Written::Done)
    }

    /// Makes every write so far as durable as the settings ask.
    pub fn sync_if_durable(&self) -> Result<()> {
        self.0.sync_if_durable()
    }

    /// Makes every write so far durable, whatever the settings.
    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }
}

impl Core {
    pub fn sync(&self) -> Result<()> {
        let position = self.writer()?.translog.position();
        // Writes that failed to reach the file are not covered by the position.
        self.ensure_not_failed()?;
        position.sync().inspect_err(|error| self.note_failure(error))
    }

    pub fn sync_if_durable(&self) -> Result<()> {
        self.ensure_translog_not_lost()?;
        match self.settings.load().durability {
            Durability::Request => self.sync_unless_closed(),
            Durability::Async => self.ensure_not_failed(),
        }
    }

    /// Closing syncs all that was written before it, or else fails the copy.
    fn sync_unless_closed(&self) -> Result<()> {
        match self.sync() {
            Err(Error::Closed) => self.ensure_not_failed(),
            result => result,
        }
    }

    /// Applies operations `0..count` in order, without syncing, and gives `on_result` each result.
    ///
    /// `admit` can refuse an update just before it is applied.
    ///
    /// After an error, operations that have no result were not applied. The results so far hold
    /// only if [`Self::sync_if_durable`] then succeeds.
    pub fn write_all<'a>(
        self: &Arc<Self>,
        count: usize,
        operation: impl Fn(usize) -> Operation<'a> + Sync,
        admit: impl Fn(usize) -> Result<()>,
        mut on_result: impl FnMut(usize, Result<Outcome>),
    ) -> Result<Option<Stop>> {
        self.ensure_not_read_only()?;
        let (mut next, mut round) = (0, 1);
        while next < count {
            self.throttle()?;
            let mut ranges = Vec::new();
            while next < count && ranges.len() < round {
                let (start, mut bytes) = (next, 0);
                while next < count && bytes < CHUNK {
                    let operation = operation(next);
                    (next, bytes) = (next + 1, bytes + log_size(&operation, operation.body));
                }
                ranges.push((start..next, bytes));
            }
            let mapping = self.mapping.load_full();
            let prepare = |range| Chunk::prepare(mapping.clone(), range, &operation);
            round = ROUND / CHUNK;
            for mut chunk in self.runtime.map(ranges, prepare) {
                let (end, is_heavy) =
                    (chunk.start + chunk.prepared.len(), chunk.docs.excess() > MAX_EXCESS);
                // Earlier chunks are written to disk while the later ones are applied.
                if chunk.start > 0 && self.settings.load().durability == Durability::Request {
                    let position = self.writer()?.translog.position();
                    position.write_back();
                }
                loop {
                    match self.apply(&mut chunk, &operation, &admit, &mut on_result)? {
                        Some(stop) => return Ok(Some(stop)),
                        None if chunk.prepared.is_empty() => break,
                        None => self.throttle()?,
                    }
                }
                // The later chunks do not start where this one has ended, so they are made anew.
                if is_heavy {
                    (next, round) = (end, 1);
                    break;
                }
            }
        }
        Ok(None)
    }

    pub(super) fn throttle(self: &Arc<Self>) -> Result<()> {
        self.ensure_writable()?;
        self.runtime.make_room()?;
        self.wait_for_merges();
        Ok(())
    }

    fn apply<'a>(
        self: &Arc<Self>,
        chunk: &mut Chunk<'a>,
        operation: &impl Fn(usize) -> Operation<'a>,
        admit: &impl Fn(usize) -> Result<()>,
        on_result: &mut impl FnMut(usize, Result<Outcome>),
    ) -> Result<Option<Stop>> {
        let (started, settings) = (Instant::now(), self.settings.load_full());
        let mut writer = self.writer_for_logging()?;
        let segments = self.segments.load_full();
        let mut applier = Applier {
            core: self,
            writer: &mut writer,
            segments: &segments,
            settings: &settings,
            now: now_millis(),
            counts: [0; 3],
        };
        let stop = self.critical(|| applier.run(chunk, operation, admit, on_result));
        self.counters.count_writes(applier.counts, started.elapsed());
        drop(segments);
        self.finish_writes(writer).map_err(Error::after_applying)?;
        stop
    }

    /// Writes what was added to the log, lets go of the lock, and starts the work that is due.
    pub(super) fn finish_writes(self: &Arc<Self>, mut writer: WriterGuard) -> Result<()> {
        if let Err(error) = writer.translog.write() {
            self.note_failure(&error);
            self.release(writer);
            return Err(error);
        }
        let is_full = writer.buffers.active.size() >= self.runtime.buffer_size();
        let sealed = if is_full { writer.buffers.seal() } else { None };
        self.report_memory(&writer.buffers);
        let logged = writer.translog.uncommitted().bytes;
        self.release(writer);
        self.invert_in_background(sealed);
        self.flush_if_large(logged, &self.settings.load());
        Ok(())
    }
}
