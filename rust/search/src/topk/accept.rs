//! Deletions and filters, applied only to the few documents that score well enough to matter.

use shoal_index::{BitSet, DocId, SegmentReader, WINDOW};

use super::TopK;
use crate::Mask;
use crate::scorer::BoxedScorer;

/// Checks the rows of one segment against deletions and filters before they enter the heap.
pub(super) struct Accept<'a> {
    pub reader: &'a SegmentReader,
    /// The place in the shard of the segment's first row.
    pub base: DocId,
    filter: Option<Filter<'a>>,
}

/// A filter that is run on a window when a row of it is first asked about.
struct Filter<'a> {
    scorer: BoxedScorer<'a>,
    passed: BitSet,
    done: Vec<bool>,
}

impl<'a> Accept<'a> {
    pub fn new(reader: &'a SegmentReader, base: DocId, filter: Option<BoxedScorer<'a>>) -> Self {
        let filter = filter.map(|scorer| Filter {
            scorer,
            passed: BitSet::empty(reader.max_doc()),
            done: vec![false; (reader.max_doc() as usize).div_ceil(WINDOW)],
        });
        Self { reader, base, filter }
    }

    /// Whether row `doc` would be kept with this score.
    #[inline]
    pub fn wants(&mut self, top: &TopK, score: f32, doc: DocId) -> bool {
        top.could_keep(score, self.base + doc) && self.passes(doc)
    }

    #[inline]
    pub fn offer(&mut self, top: &mut TopK, score: f32, doc: DocId) {
        if self.wants(top, score, doc) {
            top.offer(score, self.base + doc);
        }
    }

    /// The rows of a window that pass.
    pub fn window(&mut self, base: DocId) -> Mask {
        self.passes(base);
        let passed = self.filter.as_ref().map(|filter| &filter.passed);
        Mask::rows(base, self.reader.max_doc(), passed.or(self.reader.searchable()))
    }

    pub fn passes(&mut self, doc: DocId) -> bool {
        let searchable = self.reader.searchable();
        let Some(filter) = &mut self.filter else {
            return searchable.is_none_or(|rows| rows.contains(doc));
        };
        let window = doc as usize / WINDOW;
        if !std::mem::replace(&mut filter.done[window], true) {
            let base = (window * WINDOW) as DocId;
            let mut mask = Mask::rows(base, self.reader.max_doc(), searchable);
            filter.scorer.matches(base, &mut mask);
            *filter.passed.window_mut(base) = mask.0;
        }
        filter.passed.contains(doc)
    }
}
