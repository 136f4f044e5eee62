//! The write path: parse without the lock; check, number, buffer and log under it; then sync.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::MappedMutexGuard;
use serde_json::Value;
use shoal_index::DocMeta;
use shoal_mapping::{Mapping, Parsed, ParsedDocs};

use super::{Core, Shard, Writer, now_millis};
use crate::buffer::Content;
use crate::segments::Segments;
use crate::translog::Record;
use crate::update::Update;
use crate::{
    Action, Durability, Effect, Error, Operation, Outcome, Result, Settings, Stamp, Written,
};

/// The bytes that one thread parses at a time, and that one hold of the lock applies.
pub(super) const CHUNK: usize = 256 << 10;
/// The bytes that are parsed before any of them is applied. The first round is one chunk, as all
/// that follows a document with new fields is parsed in vain.
pub(super) const ROUND: usize = 4 << 20;

/// Where a run of writes stopped for a mapping update, and that update.
pub(crate) struct Stop(pub usize, pub Value);

/// What can be settled about an operation without the lock.
enum Prepared<'a> {
    Document(usize),
    Update(Box<Update<'a>>),
    Delete,
    NeedsMapping(Box<Value>),
    Refused(Box<Error>),
}

struct Chunk<'a> {
    start: usize,
    docs: Arc<ParsedDocs>,
    prepared: Vec<Prepared<'a>>,
    /// The room that its documents take in the translog.
    bytes: usize,
}

fn log_size(operation: &Operation, source: &[u8]) -> usize {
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
            self.sync_as_set()?;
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
        self.finish_writes(writer)?;
        stop
    }

    /// Writes what was added to the log, lets go of the lock, and starts the work that is due.
    pub(super) fn finish_writes(
        self: &Arc<Self>,
        mut writer: MappedMutexGuard<Writer>,
    ) -> Result<()> {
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

/// Applies operations, under the write lock.
struct Applier<'a> {
    core: &'a Core,
    writer: &'a mut Writer,
    segments: &'a Segments,
    settings: &'a Settings,
    now: u64,
    /// Documents written, deletes, and updates that changed nothing.
    counts: [u64; 3],
}

impl Applier<'_> {
    fn run<'a>(
        &mut self,
        chunk: Chunk<'a>,
        operation: &impl Fn(usize) -> Operation<'a>,
        settle: &mut impl FnMut(usize, Result<Outcome>),
    ) -> Result<Option<Stop>> {
        if let [Prepared::Document(_), _, ..] = chunk.prepared[..] {
            self.reserve(chunk.bytes)?;
        }
        for (at, prepared) in (chunk.start..).zip(chunk.prepared) {
            let operation = operation(at);
            let written = match prepared {
                Prepared::Document(doc) => {
                    self.put(&operation, Content::Document(&chunk.docs, doc))
                }
                Prepared::Delete => self.put(&operation, Content::Tombstone(self.now)),
                Prepared::Update(update) => self.update(operation, &update),
                Prepared::NeedsMapping(update) => Ok(Written::NeedsMapping(*update)),
                Prepared::Refused(error) => Err(*error),
            };
            match written {
                Ok(Written::NeedsMapping(update)) => return Ok(Some(Stop(at, update))),
                Ok(Written::Done(outcome)) => settle(at, Ok(outcome)),
                Err(error @ (Error::DiskFull { .. } | Error::Io { .. })) => return Err(error),
                Err(error) => settle(at, Err(error)),
            }
        }
        Ok(None)
    }

    #[inline]
    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.writer.translog.reserve(bytes).inspect_err(|error| self.core.note_failure(error))
    }

    /// Writes a whole document, or a tombstone.
    fn put(&mut self, operation: &Operation, content: Content) -> Result<Written> {
        let found = self.writer.buffers.find(self.segments, operation.id)?;
        let last = found.map(|found| found.stamp()).transpose()?;
        let (effect, stamp) = self.supersede(operation, content, last)?;
        Ok(Written::Done(Outcome { effect, stamp, source: None }))
    }

    fn supersede(
        &mut self,
        operation: &Operation,
        content: Content,
        last: Option<Stamp>,
    ) -> Result<(Effect, Stamp)> {
        let is_forgotten = |deleted_at| self.settings.has_forgotten(deleted_at, self.now);
        let remembered = last.filter(|last| !last.deleted_at.is_some_and(is_forgotten));
        let meta = DocMeta {
            id: operation.id,
            routing: operation.routing,
            seq_no: self.writer.buffers.next_seq_no,
            primary_term: self.core.primary_term.load(Relaxed),
            version: operation.next_version(remembered)?,
        };
        let existed = last.is_some_and(|last| last.deleted_at.is_none());
        let (record, source, effect) = match content {
            Content::Document(docs, doc) => {
                let effect = if existed { Effect::Updated } else { Effect::Created };
                (Record::Index(meta, docs.source(doc)), docs.source(doc), effect)
            }
            Content::Tombstone(time) => {
                let effect = if existed { Effect::Deleted } else { Effect::NotFound };
                (Record::Delete(meta, time), &[][..], effect)
            }
        };
        self.reserve(log_size(operation, source))?;
        let stamp = self.writer.buffers.active.add(&meta, content, last.is_some());
        self.writer.buffers.next_seq_no += 1;
        self.writer.translog.add(&record);
        self.counts[usize::from(stamp.deleted_at.is_some())] += 1;
        Ok((effect, stamp))
    }

    /// Reads, merges and writes under one hold of the lock, so an update never needs a retry.
    fn update(&mut self, operation: Operation, update: &Update) -> Result<Written> {
        let operation =
            Operation { condition: update.condition(operation.condition)?, ..operation };
        let found = self.writer.buffers.find(self.segments, operation.id)?;
        let last = found.as_ref().map(|found| found.stamp()).transpose()?;
        let current = found.map_or(Ok(None), |found| found.document())?;
        let id = || operation.id.to_owned();
        let source = match &current {
            None => update.upsert().ok_or_else(|| Error::DocumentMissing(id()))?.to_vec(),
            Some(current) if current.source.is_empty() => return Err(Error::SourceMissing(id())),
            Some(current) => {
                operation.next_version(last)?;
                let Some(merged) = update.apply(&current.source)? else {
                    self.counts[2] += 1;
                    let (stamp, source) = (current.stamp, Some(current.source.clone()));
                    return Ok(Written::Done(Outcome { effect: Effect::Noop, stamp, source }));
                };
                merged
            }
        };
        let mut docs = ParsedDocs::with_capacity(self.core.mapping.load_full(), 1, source.len());
        let doc = match docs.parse(&source)? {
            Parsed::Ready(doc) => doc,
            Parsed::NeedsMapping(update) => return Ok(Written::NeedsMapping(update)),
        };
        let routing = operation.routing.or(current.as_ref().and_then(|it| it.routing.as_deref()));
        let content = Content::Document(&Arc::new(docs), doc);
        let (effect, stamp) = self.supersede(&Operation { routing, ..operation }, content, last)?;
        Ok(Written::Done(Outcome { effect, stamp, source: Some(source) }))
    }
}
