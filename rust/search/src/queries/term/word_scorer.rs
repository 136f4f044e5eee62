//! Scoring a word whose frequency is a weighted sum over several lists of postings.

use std::ops::Range;

use shoal_index::{BLOCK, DocId, END, Postings, WINDOW};
use shoal_query::InnerTerm;

use super::{Norms, TermScorer};
use crate::scorer::PostingsCursor;
use crate::{Mask, Scorer, Scores, TermScoring};

/// The kind of a word's occurrences that one list holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occurrences {
    /// The field's own term. Only these lists have impacts that bound their scores.
    Whole,
    /// Part of a longer word.
    Part,
    /// Across the boundary between two words.
    Overlap,
}

pub struct WordList<'a> {
    pub cursor: PostingsCursor<'a>,
    pub occurrences: Occurrences,
    weight: f32,
    /// The most that this list's occurrences could score alone.
    pub bound: f32,
}

impl<'a> WordList<'a> {
    /// The occurrences of a whole word.
    pub(super) fn own(term: TermScorer<'a>) -> Self {
        Self {
            bound: term.max_score(),
            cursor: term.cursor,
            occurrences: Occurrences::Whole,
            weight: 1.0,
        }
    }

    /// The list's impacts are for the lengths of another field, so only their frequencies count.
    pub(super) fn inner(postings: Postings<'a>, weight: f32, scoring: &TermScoring) -> Self {
        let greatest = match postings.impacts() {
            Some(impacts) => impacts.pairs().into_iter().map(|(freq, _)| freq).max(),
            None => (0..postings.doc_freq()).map(|posting| postings.freq(posting)).max(),
        };
        let bound = scoring.score(weight * greatest.unwrap_or(0) as f32, 0);
        let occurrences =
            if weight == InnerTerm::CHANCE { Occurrences::Overlap } else { Occurrences::Part };
        Self { cursor: PostingsCursor::new(postings), occurrences, weight, bound }
    }

    fn is_overlap(&self) -> bool {
        self.occurrences == Occurrences::Overlap
    }
}

pub struct WordScorer<'a> {
    /// The field's own terms up to `own`, then the inner terms that they repeat up to `repeated`.
    pub lists: Vec<WordList<'a>>,
    pub(super) own: usize,
    pub(super) repeated: usize,
    pub norms: Norms<'a>,
    pub scoring: &'a TermScoring,
}

/// What a list does to the frequency of a row that it has.
#[derive(Clone, Copy)]
enum Step {
    Add,
    TakeOff,
}

impl Step {
    #[inline]
    fn apply(self, so_far: f32, freq: u32, weight: f32) -> f32 {
        match self {
            Self::Add => so_far + freq as f32 * weight,
            // A filter such as `unique` may leave fewer of the field's own terms than are repeated.
            Self::TakeOff => (so_far - freq as f32).max(0.0),
        }
    }
}

impl<'a> From<TermScorer<'a>> for WordScorer<'a> {
    fn from(term: TermScorer<'a>) -> Self {
        let (norms, scoring) = (term.norms, term.scoring);
        Self { lists: vec![WordList::own(term)], own: 1, repeated: 1, norms, scoring }
    }
}

impl WordScorer<'_> {
    /// Adds the weighted frequency of each of the sorted `docs` to `freqs`, which must be zeros.
    /// It reads only the lists that `is_wanted` accepts by their number.
    #[inline]
    pub fn add_freqs(
        &mut self,
        docs: &[DocId],
        is_wanted: impl Fn(usize) -> bool,
        freqs: &mut [f32; BLOCK],
    ) {
        let mut found = [(0, 0); BLOCK];
        for (lists, step) in self.steps() {
            for list in lists.filter(|&list| is_wanted(list)) {
                let WordList { cursor, weight, .. } = &mut self.lists[list];
                let count = cursor.find_each(docs, &mut found);
                for &(at, posting) in &found[..count] {
                    let freq = &mut freqs[at as usize % BLOCK];
                    *freq = step.apply(*freq, cursor.postings().freq(posting), *weight);
                }
            }
        }
    }

    /// How the lists make a row's frequency, in order.
    fn steps(&self) -> [(Range<usize>, Step); 3] {
        let (own, all) = (self.own, self.lists.len());
        [(0..own, Step::Add), (own..self.repeated, Step::TakeOff), (own..all, Step::Add)]
    }

    /// The rows of the window in whose blocks the word's one term, with `help`, may pass `floor`.
    fn promising_blocks(&self, base: DocId, help: f32, floor: f64) -> Mask {
        let (postings, end) = (self.lists[0].cursor.postings(), base + WINDOW as DocId);
        let mut rows = Mask::EMPTY;
        let blocks = postings.find_block(0, base)..postings.block_count();
        for block in blocks.take_while(|&block| postings.block_start(block) < end) {
            let impacts = postings.block_impacts(block);
            let bound = impacts.map_or(self.lists[0].bound, |impacts| self.scoring.bound(impacts));
            if f64::from(self.bound(bound + help)) > floor {
                let first = postings.block_start(block).max(base) - base;
                let last = postings.block_end(block).min(end - 1) - base;
                rows.0[first as usize / 64..=last as usize / 64].fill(u64::MAX);
            }
        }
        rows
    }

    /// The most that some lists can score together. A score is concave in the frequency, so their
    /// bounds add up; the margin covers rounding.
    pub fn bound(&self, sum_of_bounds: f32) -> f32 {
        let ceiling = self.scoring.score(u32::MAX as f32, 0);
        ceiling.min(sum_of_bounds * 1.0001 + self.scoring.score(4.0, 0) * 1e-5)
    }
}

impl Scorer for WordScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.lists.iter_mut().map(|list| list.cursor.next_candidate(target)).min().unwrap_or(END)
    }

    fn cost(&self) -> u64 {
        self.lists.iter().map(|list| list.cursor.cost()).sum()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let mut found = Mask::EMPTY;
        self.add_matches(base, mask, &mut found);
        mask.and(&found);
    }

    fn add_matches(&mut self, base: DocId, wanted: &Mask, found: &mut Mask) {
        self.lists.iter_mut().for_each(|list| list.cursor.add_matches(base, wanted, found));
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let mut found = Mask::EMPTY;
        // `scores` holds the frequencies until all are added up.
        for (lists, step) in self.steps() {
            for WordList { cursor, weight, .. } in &mut self.lists[lists] {
                if cursor.next_candidate(base) - base >= WINDOW as DocId {
                    continue;
                }
                let postings = *cursor.postings();
                cursor.visit_window(base, &mut mask.clone(), |offset, posting| {
                    let so_far = if found.contains(offset) { scores[offset] } else { 0.0 };
                    scores[offset] = step.apply(so_far, postings.freq(posting), *weight);
                    found.insert(offset);
                });
            }
        }
        *mask = found;
        mask.iter().for_each(|offset| {
            scores[offset] =
                self.scoring.score(scores[offset], self.norms.get(base + offset as DocId));
        });
    }

    fn max_score(&self) -> f32 {
        self.bound(self.lists.iter().map(|list| list.bound).sum())
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        if f64::from(self.max_score()) <= floor {
            return mask.clear();
        }
        let overlaps = self.lists.iter().filter(|list| list.is_overlap());
        let overlaps: f32 = overlaps.map(|list| list.bound).sum();
        if f64::from(self.bound(overlaps)) > floor {
            return;
        }
        // A row needs a whole word, in a block that scores well enough, or else a part.
        let (mut found, own) = (Mask::EMPTY, self.own);
        self.lists[..own]
            .iter_mut()
            .for_each(|list| list.cursor.add_matches(base, mask, &mut found));
        if own == 1 {
            found.and(&self.promising_blocks(base, overlaps, floor));
        }
        for list in self.lists[own..].iter_mut().filter(|list| !list.is_overlap()) {
            list.cursor.add_matches(base, mask, &mut found);
        }
        mask.and(&found);
    }
}
