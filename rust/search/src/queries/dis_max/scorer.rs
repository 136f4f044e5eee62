//! Scores a row by its best clause, plus a fraction of the others.

use shoal_base::cancel;
use shoal_index::{DocId, WINDOW};

use crate::scorer::{BoxedScorer, add_competitive, first_candidate, skips_window, union};
use crate::{Mask, Scorer, Scores};

pub struct DisMaxScorer<'a> {
    clauses: Vec<BoxedScorer<'a>>,
    tie_breaker: f64,
    /// For each row of a window, the best score and the sum of the others. All 0 between calls.
    totals: Vec<(f32, f64)>,
}

/// Takes one more clause's score into a best and a sum of the rest.
#[inline]
fn add((best, rest): (f32, f64), score: f32) -> (f32, f64) {
    (best.max(score), rest + f64::from(best.min(score)))
}

impl<'a> DisMaxScorer<'a> {
    pub fn new(clauses: Vec<BoxedScorer<'a>>, tie_breaker: f32) -> Self {
        Self { clauses, tie_breaker: tie_breaker.into(), totals: Vec::new() }
    }

    /// The score of a row whose clauses have these scores.
    pub fn combine(scores: impl Iterator<Item = f32>, tie_breaker: f64) -> f32 {
        let (best, rest) = scores.fold((0.0, 0.0), add);
        if best.is_finite() { (f64::from(best) + rest * tie_breaker) as f32 } else { best }
    }
}

impl Scorer for DisMaxScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        first_candidate(&mut self.clauses, target)
    }

    fn cost(&self) -> u64 {
        self.clauses.iter().map(|clause| clause.cost()).sum()
    }

    fn is_costly(&self) -> bool {
        self.clauses.iter().any(|clause| clause.is_costly())
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        *mask = union(&mut self.clauses, base, mask);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.totals.resize(WINDOW, (0.0, 0.0));
        let wanted = std::mem::replace(mask, Mask::EMPTY);
        for clause in &mut self.clauses {
            cancel::check();
            if skips_window(&mut **clause, base) {
                continue;
            }
            let mut found = wanted.clone();
            clause.score(base, &mut found, scores);
            found.iter().for_each(|at| self.totals[at] = add(self.totals[at], scores[at]));
            mask.or(&found);
        }
        mask.iter().for_each(|at| {
            let (best, rest) = std::mem::take(&mut self.totals[at]);
            scores[at] = (f64::from(best) + rest * self.tie_breaker) as f32;
        });
    }

    fn max_score(&self) -> f32 {
        Self::combine(self.clauses.iter().map(|clause| clause.max_score()), self.tie_breaker)
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        let sum: f64 = self.clauses.iter().map(|clause| f64::from(clause.max_score())).sum();
        if !sum.is_finite() {
            return;
        }
        // A row is kept by its best clause, which must make up what the others cannot.
        let mut found = Mask::EMPTY;
        for clause in &mut self.clauses {
            let others = (sum - f64::from(clause.max_score())) * self.tie_breaker;
            add_competitive(&mut **clause, base, mask, floor - others, &mut found);
        }
        mask.and(&found);
    }
}
