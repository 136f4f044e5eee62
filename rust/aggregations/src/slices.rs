//! Slices of a shard's matches, which several threads aggregate at once.
//!
//! Each slice is a run of windows, and all have about as many matches. Their results are merged as
//! those of shards are, in their order, so the answer does not depend on which thread is quicker.

use std::ops::ControlFlow;
use std::sync::Arc;

use shoal_index::{DocId, END, SegmentReader, WINDOW};
use shoal_search::scorer::BoxedScorer;
use shoal_search::{Explanation, Mask, Result, Scorer, Weight, for_each_window};

/// Fewer matches than this are not worth handing to another thread.
pub(crate) const LEAST_MATCHES: u64 = 1 << 16;

struct Window {
    /// The segment's id.
    segment: u128,
    base: DocId,
    count: u32,
    mask: Mask,
}

/// The matches of a query in a shard, by window.
pub(crate) struct Matches(Vec<Window>);

impl Matches {
    pub fn of(query: &dyn Weight, segments: &[Arc<SegmentReader>]) -> Result<Self> {
        let mut windows = Vec::new();
        for reader in segments {
            let segment = reader.segment().id();
            for_each_window(query, reader, false, |base, mask, _| {
                windows.push(Window { segment, base, count: mask.count(), mask: mask.clone() });
                ControlFlow::Continue(())
            })?;
        }
        Ok(Self(windows))
    }

    /// From one to `most` slices.
    pub fn slices(&self, most: usize) -> Vec<Slice<'_>> {
        let total: u64 = self.0.iter().map(|window| u64::from(window.count)).sum();
        let count = (total / LEAST_MATCHES).clamp(1, most as u64);
        let (mut rest, mut taken) = (&self.0[..], 0);
        let slice = |number| {
            let within = rest.iter().take_while(|window| {
                let has_room = taken < total * number / count;
                taken += if has_room { u64::from(window.count) } else { 0 };
                has_room
            });
            let windows;
            (windows, rest) = rest.split_at(within.count());
            Slice(windows)
        };
        (1..=count).map(slice).collect()
    }
}

/// As a weight it matches the rows of its windows, and as a scorer those are of one segment.
pub(crate) struct Slice<'a>(&'a [Window]);

impl Weight for Slice<'_> {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut by_segment = self.0.chunk_by(|a, b| a.segment == b.segment);
        let own = by_segment.find(|windows| windows[0].segment == reader.segment().id());
        Ok(own.map(|windows| Box::new(Slice(windows)) as _))
    }

    fn explain(&self, _reader: &SegmentReader, _doc: DocId) -> Result<Option<Explanation>> {
        Ok(None)
    }
}

impl Slice<'_> {
    /// The first window that has `doc` or comes after it.
    fn reaching(&self, doc: DocId) -> Option<&Window> {
        self.0.get(self.0.partition_point(|window| window.base + WINDOW as DocId <= doc))
    }
}

impl Scorer for Slice<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.reaching(target).map_or(END, |window| window.base.max(target))
    }

    fn cost(&self) -> u64 {
        self.0.iter().map(|window| u64::from(window.count)).sum()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let window = self.reaching(base).filter(|window| window.base == base);
        mask.and(window.map_or(&Mask::EMPTY, |window| &window.mask));
    }
}
