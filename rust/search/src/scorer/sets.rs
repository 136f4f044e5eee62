//! Scorers whose matches are known beforehand.

use std::borrow::Borrow;

use shoal_index::{BitSet, DocId, END, RankedBits, WINDOW};

use crate::{Mask, Scorer, Scores};

/// Matches every row. The field is the number of rows.
pub struct AllScorer(pub DocId);

impl Scorer for AllScorer {
    fn cost(&self) -> u64 {
        self.0.into()
    }

    fn matches(&mut self, _base: DocId, _mask: &mut Mask) {}
}

/// Matches the rows of a set, owned or shared.
pub struct BitSetScorer<S> {
    set: S,
    count: u32,
}

impl<S: Borrow<BitSet>> BitSetScorer<S> {
    pub fn new(set: S) -> Self {
        Self { count: set.borrow().count(), set }
    }
}

impl<S: Borrow<BitSet>> Scorer for BitSetScorer<S> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        // Looking only a little way ahead keeps repeated calls from being quadratic.
        let words = self.set.borrow().words();
        let ahead = words.get(target as usize / 64..).unwrap_or_default();
        let empty = ahead.iter().take(4 * WINDOW / 64).take_while(|&&word| word == 0).count();
        if empty == ahead.len() { END } else { target.max((target / 64 + empty as DocId) * 64) }
    }

    fn cost(&self) -> u64 {
        self.count.into()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        mask.and(&Mask(*self.set.borrow().window(base)));
    }
}

/// Matches the rows of a set in a segment file. The second field is the size of the set.
pub struct StoredBitsScorer<'a>(pub RankedBits<'a>, pub u32);

impl Scorer for StoredBitsScorer<'_> {
    fn cost(&self) -> u64 {
        self.1.into()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        mask.and(&Mask(self.0.window(base).map(u64::from_le_bytes)));
    }
}

/// Matches a list of rows, each with its score.
pub struct ListScorer {
    hits: Vec<(DocId, f32)>,
    max_score: f32,
}

impl ListScorer {
    /// `hits` must be sorted by row, without repeats.
    pub fn new(hits: Vec<(DocId, f32)>) -> Self {
        Self { max_score: hits.iter().map(|hit| hit.1).fold(0.0, f32::max), hits }
    }

    fn from(&self, target: DocId) -> &[(DocId, f32)] {
        &self.hits[self.hits.partition_point(|hit| hit.0 < target)..]
    }

    fn in_window(&self, base: DocId) -> impl Iterator<Item = (usize, f32)> {
        let hits = self.from(base).iter().map(move |&(doc, score)| ((doc - base) as usize, score));
        hits.take_while(|&(offset, _)| offset < WINDOW)
    }
}

impl Scorer for ListScorer {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.from(target).first().map_or(END, |hit| hit.0)
    }

    fn cost(&self) -> u64 {
        self.hits.len() as u64
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let mut found = Mask::EMPTY;
        self.in_window(base).for_each(|(offset, _)| found.insert(offset));
        mask.and(&found);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.matches(base, mask);
        self.in_window(base).for_each(|(offset, score)| scores[offset] = score);
    }

    fn max_score(&self) -> f32 {
        self.max_score
    }
}
