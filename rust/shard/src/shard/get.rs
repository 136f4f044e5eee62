//! Finding the last write to a document.

use std::time::Instant;

use shoal_index::IdRange;

use super::{Buffers, Shard};
use crate::buffer::Buffer;
use crate::segments::{Row, Segments};
use crate::{Document, Result, Stamp};

pub(super) enum Found<'a> {
    Buffered(&'a Buffer, usize),
    Inverted(Row<'a>),
}

impl Found<'_> {
    pub fn stamp(&self) -> Result<Stamp> {
        match self {
            Self::Buffered(buffer, row) => Ok(buffer.stamp(*row)),
            Self::Inverted(row) => row.stamp(),
        }
    }

    /// `None` for a tombstone.
    pub fn document(&self) -> Result<Option<Document>> {
        match *self {
            Self::Buffered(buffer, row) if buffer.stamp(row).deleted_at.is_some() => Ok(None),
            Self::Buffered(buffer, row) => Ok(Some(buffer.document(row))),
            Self::Inverted(row) => row.document(),
        }
    }
}

impl Buffers {
    #[inline]
    fn find_buffered(&self, id: &str) -> Option<Found<'_>> {
        let sealed = self.sealed.iter().rev().map(|sealed| &sealed.buffer);
        let mut newest_first = std::iter::once(&self.active).chain(sealed);
        newest_first.find_map(|buffer| Some(Found::Buffered(buffer, buffer.find(id)?)))
    }

    /// Whether each of these ids is in a sealed buffer or a segment.
    pub(super) fn find_older(&self, segments: &Segments, ids: &[&str]) -> Result<Vec<bool>> {
        let range = IdRange::of(ids);
        let mut held = segments.hold(ids, range)?;
        for sealed in self.sealed.iter().filter(|sealed| sealed.buffer.id_range.overlaps(range)) {
            held.iter_mut()
                .zip(ids)
                .for_each(|(held, id)| *held |= sealed.buffer.find(id).is_some());
        }
        Ok(held)
    }

    /// `segments` must have been loaded under the lock that guards these buffers.
    #[inline]
    pub(super) fn find<'a>(
        &'a self,
        segments: &'a Segments,
        id: &str,
    ) -> Result<Option<Found<'a>>> {
        match self.find_buffered(id) {
            None => Ok(Row::find(segments.readers(), id)?.map(Found::Inverted)),
            found => Ok(found),
        }
    }
}

impl Shard {
    /// The document as last written or, unless `realtime`, as of the last refresh.
    pub fn get(&self, id: &str, realtime: bool) -> Result<Option<Document>> {
        let started = Instant::now();
        let document = if realtime { self.get_latest(id)? } else { self.get_searchable(id)? };
        let counters = &self.0.counters;
        let counter = if document.is_some() { &counters.found } else { &counters.missing };
        counter.add(1, started.elapsed());
        Ok(document)
    }

    fn get_latest(&self, id: &str) -> Result<Option<Document>> {
        let writer = self.0.writer()?;
        if let Some(found) = writer.buffers.find_buffered(id) {
            return found.document();
        }
        let segments = self.0.segments.load();
        drop(writer);
        Row::find(segments.readers(), id)?.map_or(Ok(None), |row| row.document())
    }

    fn get_searchable(&self, id: &str) -> Result<Option<Document>> {
        let snapshot = self.snapshot();
        self.ensure_open()?;
        let readers = snapshot.iter().map(|reader| &**reader);
        Row::find(readers, id)?.map_or(Ok(None), |row| row.document())
    }
}
