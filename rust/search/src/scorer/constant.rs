//! Giving all of another scorer's matches one score.

use shoal_index::DocId;

use super::BoxedScorer;
use crate::{Mask, Scorer, Scores};

pub struct ConstantScorer<'a> {
    pub inner: BoxedScorer<'a>,
    pub score: f32,
}

impl Scorer for ConstantScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.inner.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.inner.cost()
    }

    fn is_costly(&self) -> bool {
        self.inner.is_costly()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.inner.matches(base, mask);
    }

    fn add_matches(&mut self, base: DocId, wanted: &Mask, found: &mut Mask) {
        self.inner.add_matches(base, wanted, found);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.inner.matches(base, mask);
        for (word, scores) in mask.0.iter().zip(scores.chunks_exact_mut(64)) {
            if *word != 0 {
                scores.fill(self.score);
            }
        }
    }

    fn max_score(&self) -> f32 {
        self.score
    }
}
