//! A scorer's matches among the rows of a filter.

use shoal_base::cancel;
use shoal_index::{DocId, END};

use super::BoxedScorer;
use crate::{Mask, Scorer, Scores};

/// Removes from `mask` the rows that either scorer does not match, and writes any `scores` of the
/// second. The cheaper one goes first.
pub fn filtered(
    filter: &mut dyn Scorer,
    scorer: &mut dyn Scorer,
    base: DocId,
    mask: &mut Mask,
    scores: Option<&mut Scores>,
) {
    cancel::check();
    let filter_first = scorer.is_costly() || filter.cost() <= scorer.cost();
    if filter_first {
        filter.matches(base, mask);
    }
    match scores {
        _ if mask.is_empty() => return,
        Some(scores) => scorer.score(base, mask, scores),
        None => scorer.matches(base, mask),
    }
    if !filter_first {
        filter.matches(base, mask);
    }
}

pub struct FilteredScorer<'a> {
    pub filter: BoxedScorer<'a>,
    pub scorer: BoxedScorer<'a>,
}

impl Scorer for FilteredScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        match self.filter.next_candidate(target) {
            END => END,
            candidate => self.scorer.next_candidate(candidate),
        }
    }

    fn cost(&self) -> u64 {
        self.filter.cost().min(self.scorer.cost())
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        filtered(&mut *self.filter, &mut *self.scorer, base, mask, None);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        filtered(&mut *self.filter, &mut *self.scorer, base, mask, Some(scores));
    }
}
