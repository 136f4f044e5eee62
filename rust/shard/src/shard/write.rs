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

/// The bytes that one thread parses at a time, and that one hold of the lock applies.
pub(super) const CHUNK: usize = 256 << 10;
/// The bytes that are parsed before any of them is applied. The first round is one chunk, as all
/// that follows a document with new fields is parsed in vain.
pub(super) const ROUND: usize = 4 << 20;

/// Where a run of writes stopped for a mapping update, and that update.
pub(crate) struct Stop(pub usize, pub Value);

/// What can be settled about an operation without the lock.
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
    /// The room that its documents take in the translog.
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
        let sources = sources.filter(|it| matches!(it.action, Action::Index | Action::Create));
        let (count, size) =
            sources.fold((0, 0), |(count, size), it| (count + 1, size + it.body.len()));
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
            if let Some(Prepared::NeedsMapping(_)) = prepared.last() {
                break;
            }
        }
        Self { start, docs: Arc::new(docs), prepared, bytes }
    }
}

impl Shard {
    /// One write, as durable as the settings ask.
    pub fn write(&self, operation: Operation) -> Result<Written> {
        let written = self.write_unsynced(operation)?;
        // After a no-op too: the write that it found may not be durable yet.
        if let Written::Done(_) = written {
            self.sync_as_set().map_err(Error::after_applying)?;
        }
        Ok(written)
    }

    /// One write, which may be acknowledged once [`sync_as_set`](Self::sync_as_set) has succeeded.
    pub fn write_unsynced(&self, operation: Operation) -> Result<Written> {
        let mut result = None;
        let stop = self.0.write_all(1, |_| operation, |_, outcome| result = Some(outcome))?;
        if let Some(Stop(_, update)) = stop {
            return Ok(Written::NeedsMapping(update));
        }
        result.expect("an operation that did not stop has a result").map(Written::Done)
    }

    /// Makes every write so far as durable as the settings ask.
    pub fn sync_as_set(&self) -> Result<()> {
        self.0.sync_as_set()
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
        self.ensure_sound()?;
        position.sync().inspect_err(|error| self.note_failure(error))
    }

    pub fn sync_as_set(&self) -> Result<()> {
        match self.settings.load().durability {
            Durability::Request => self.sync_unless_closed(),
            Durability::Async => self.ensure_sound(),
        }
    }

    /// Closing syncs all that was written before it, or else fails the copy.
    fn sync_unless_closed(&self) -> Result<()> {
        match self.sync() {
            Err(Error::Closed) => self.ensure_sound(),
            result => result,
        }
    }

    /// Applies operations `0..count` in order, without syncing, and gives `settle` each result.
    ///
    /// After an error, those that have no result were not applied. The results so far hold only
    /// if [`Self::sync_as_set`] then succeeds.
    pub fn write_all<'a>(
        self: &Arc<Self>,
        count: usize,
        operation: impl Fn(usize) -> Operation<'a> + Sync,
        mut settle: impl FnMut(usize, Result<Outcome>),
    ) -> Result<Option<Stop>> {
        let (mut next, mut round) = (0, 1);
        while next < count {
            self.hold_back()?;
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
            for chunk in self.runtime.map(ranges, prepare) {
                // The disk can take the earlier chunks while the later ones are applied.
                if chunk.start > 0 && self.settings.load().durability == Durability::Request {
                    let position = self.writer()?.translog.position();
                    position.write_back();
                }
                if let Some(stop) = self.apply(chunk, &operation, &mut settle)? {
                    return Ok(Some(stop));
                }
            }
            round = ROUND / CHUNK;
        }
        Ok(None)
    }

    pub(super) fn hold_back(self: &Arc<Self>) -> Result<()> {
        self.ensure_writable()?;
        self.runtime.make_room()?;
        self.wait_for_merges();
        Ok(())
    }

    fn apply<'a>(
        self: &Arc<Self>,
        chunk: Chunk<'a>,
        operation: &impl Fn(usize) -> Operation<'a>,
        settle: &mut impl FnMut(usize, Result<Outcome>),
    ) -> Result<Option<Stop>> {
        let (started, settings) = (Instant::now(), self.settings.load_full());
        let mut writer = self.writer()?;
        self.ensure_writable()?;
        let segments = self.segments.load_full();
        let mut applier = Applier {
            core: self,
            writer: &mut writer,
            segments: &segments,
            settings: &settings,
            now: now_millis(),
            counts: [0; 3],
        };
        let stop = self.critical(|| applier.run(chunk, operation, settle));
        self.counters.count_writes(applier.counts, started.elapsed());
        drop(segments);
        self.finish_writes(writer).map_err(Error::after_applying)?;
        stop
    }

    /// Writes what was added to the log, lets go of the lock, and starts the work that is due.
    pub(super) fn finish_writes(self: &Arc<Self>, mut writer: WriterGuard) -> Result<()> {
        writer.translog.write().inspect_err(|error| self.note_failure(error))?;
        let is_full = writer.buffers.active.size() >= self.runtime.buffer_size();
        let sealed = if is_full { writer.buffers.seal() } else { None };
        self.account(&writer.buffers);
        let logged = writer.translog.uncommitted().bytes;
        drop(writer);
        self.invert_in_background(sealed);
        self.flush_if_large(logged, &self.settings.load());
        Ok(())
    }
}
