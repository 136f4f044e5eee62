//! Windows: the runs of 4,096 documents that scorers work on.
//!
//! A window's matches fit in eight cache lines and its scores in the first-level cache, and the
//! cost of a virtual call is spread over all of it.

use std::ops::{ControlFlow, Range};

use shoal_base::cancel;
use shoal_index::{BitSet, DocId, SegmentReader, WINDOW, WINDOW_WORDS, ones};

use crate::{Result, Scorer, Weight};

/// The scores of a window's documents, by their offset from its base.
pub type Scores = [f32; WINDOW];

/// Running totals of [`Scores`].
pub type Sums = [f64; WINDOW];

/// A set of a window's documents, by their offset from its base.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(align(64))]
pub struct Mask(pub [u64; WINDOW_WORDS]);

impl Mask {
    pub const EMPTY: Self = Self([0; WINDOW_WORDS]);

    /// The rows of the window at `base` that are `within` a set, or else in the segment.
    #[inline]
    pub fn rows(base: DocId, max_doc: DocId, within: Option<&BitSet>) -> Self {
        if let Some(set) = within {
            return Self(*set.window(base));
        }
        Self::range(0..(max_doc - base) as usize)
    }

    /// The offsets of a range, which may reach past the window.
    #[inline]
    pub fn range(Range { start, end }: Range<usize>) -> Self {
        let mut mask = Self([u64::MAX; WINDOW_WORDS]);
        if end < WINDOW {
            mask.0[end / 64..].fill(0);
            mask.0[end / 64] = (1 << (end % 64)) - 1;
        }
        mask.0[..(start / 64).min(WINDOW_WORDS)].fill(0);
        if let Some(word) = mask.0.get_mut(start / 64) {
            *word &= u64::MAX << (start % 64);
        }
        mask
    }

    #[inline]
    pub fn insert(&mut self, offset: usize) {
        self.0[offset / 64 % WINDOW_WORDS] |= 1 << (offset % 64);
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.0[offset / 64 % WINDOW_WORDS] &= !(1 << (offset % 64));
    }

    #[inline]
    pub fn contains(&self, offset: usize) -> bool {
        self.0[offset / 64 % WINDOW_WORDS] >> (offset % 64) & 1 != 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn clear(&mut self) {
        *self = Self::EMPTY;
    }

    #[inline]
    pub fn and(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    #[inline]
    pub fn or(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    #[inline]
    pub fn and_not(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    /// The offsets in increasing order. `for_each` on it compiles to two plain loops.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.0.iter().enumerate();
        words.flat_map(|(at, &word)| ones(word).map(move |bit| (at * 64 + bit) % WINDOW))
    }

    /// Keeps the offsets that `keep` accepts. It is called in increasing order.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for (at, word) in self.0.iter_mut().enumerate() {
            for bit in ones(*word) {
                *word ^= u64::from(!keep((at * 64 + bit) % WINDOW)) << bit;
            }
        }
    }
}

/// The base of the first window, from the one at `from` on, in which `scorer` may match.
#[inline]
pub(crate) fn next_window(scorer: &mut dyn Scorer, from: DocId, max_doc: DocId) -> Option<DocId> {
    cancel::check();
    let doc = if from < max_doc { scorer.next_candidate(from) } else { from };
    (doc < max_doc).then_some(doc / WINDOW as DocId * WINDOW as DocId)
}

/// The bases of all windows in which `scorer` may match.
pub fn candidate_windows(scorer: &mut dyn Scorer, max_doc: DocId) -> impl Iterator<Item = DocId> {
    let first = next_window(scorer, 0, max_doc);
    std::iter::successors(first, move |base| next_window(scorer, base + WINDOW as DocId, max_doc))
}

/// Calls `visit`, in order, with the base, matches and scores of each window in which `scorer`
/// matches a row `within` a set, or any row. The scores mean nothing unless `with_scores`.
pub fn scan(
    scorer: &mut dyn Scorer,
    max_doc: DocId,
    within: Option<&BitSet>,
    with_scores: bool,
    mut visit: impl FnMut(DocId, &Mask, &Scores) -> ControlFlow<()>,
) {
    static NO_SCORES: Scores = [0.0; WINDOW];
    let mut scores = with_scores.then(|| Box::new(NO_SCORES));
    let mut from = 0;
    while let Some(base) = next_window(scorer, from, max_doc) {
        let mut mask = Mask::rows(base, max_doc, within);
        match &mut scores {
            Some(scores) => scorer.score(base, &mut mask, scores),
            None => scorer.matches(base, &mut mask),
        }
        if !mask.is_empty()
            && visit(base, &mask, scores.as_deref().unwrap_or(&NO_SCORES)).is_break()
        {
            return;
        }
        from = base + WINDOW as DocId;
    }
}

/// [`scan`] over the searchable documents of a segment: every match, with no pruning.
pub fn for_each_window(
    weight: &dyn Weight,
    reader: &SegmentReader,
    with_scores: bool,
    visit: impl FnMut(DocId, &Mask, &Scores) -> ControlFlow<()>,
) -> Result<()> {
    if let Some(mut scorer) = weight.scorer(reader)? {
        scan(&mut *scorer, reader.max_doc(), reader.searchable(), with_scores, visit);
    }
    Ok(())
}

/// Every row that matches, be it deleted or nested. The answer holds for the segment's life.
pub fn matching_docs(weight: &dyn Weight, reader: &SegmentReader) -> Result<BitSet> {
    let mut set = BitSet::empty(reader.max_doc());
    if let Some(mut scorer) = weight.scorer(reader)? {
        scan(&mut *scorer, reader.max_doc(), None, false, |base, mask, _| {
            *set.window_mut(base) = mask.0;
            ControlFlow::Continue(())
        });
    }
    Ok(set)
}
