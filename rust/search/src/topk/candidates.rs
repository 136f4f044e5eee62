//! A batch of documents whose scores are filled in a term at a time, dropping those left behind.

use shoal_index::{BLOCK, DocId};

use crate::Scorer;
use crate::scorer::TermScorer;

/// Rows in increasing order, each with its score so far and the most that is still to come.
pub(super) struct Candidates {
    count: usize,
    docs: [DocId; BLOCK],
    sums: [f64; BLOCK],
    slack: [f64; BLOCK],
}

impl Candidates {
    pub fn new() -> Self {
        Self { count: 0, docs: [0; BLOCK], sums: [0.0; BLOCK], slack: [0.0; BLOCK] }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Starts afresh with those of `hits` that `slack` more could lift above `floor`.
    #[inline]
    pub fn start(&mut self, hits: impl Iterator<Item = (DocId, f32)>, slack: f64, floor: f64) {
        let mut kept = 0;
        for (doc, score) in hits {
            let at = kept % BLOCK;
            (self.docs[at], self.sums[at], self.slack[at]) = (doc, score.into(), slack);
            kept += usize::from(f64::from(score) + slack > floor);
        }
        self.count = kept;
    }

    /// Takes the term's best score out of the slack of the rows that lack the term. This costs a
    /// fraction of scoring, and most rows lack most terms.
    pub fn rule_out(&mut self, term: &mut TermScorer, floor: f64) {
        let lost = [f64::from(term.max_score()), 0.0];
        let slack = &mut self.slack;
        term.cursor.test_each(&self.docs[..self.count], |at, has_term| {
            slack[at % BLOCK] -= lost[usize::from(has_term)];
        });
        self.drop_hopeless(floor);
    }

    /// Replaces the term's best score by its real one, in the rows that have the term.
    pub fn add_scores(&mut self, term: &mut TermScorer, floor: f64) {
        let max_score = f64::from(term.max_score());
        for at in 0..self.count.min(BLOCK) {
            if let Some(score) = term.score_doc(self.docs[at]) {
                self.sums[at] += f64::from(score);
                self.slack[at] -= max_score;
            }
        }
        self.drop_hopeless(floor);
    }

    #[inline]
    fn drop_hopeless(&mut self, floor: f64) {
        let mut kept = 0;
        for at in 0..self.count.min(BLOCK) {
            let (doc, sum, slack, to) =
                (self.docs[at], self.sums[at], self.slack[at], kept % BLOCK);
            (self.docs[to], self.sums[to], self.slack[to]) = (doc, sum, slack);
            kept += usize::from(sum + slack > floor);
        }
        self.count = kept;
    }

    /// The rows that are left, with their scores.
    pub fn hits(&self) -> impl Iterator<Item = (DocId, f32)> {
        self.docs[..self.count].iter().zip(&self.sums).map(|(&doc, &sum)| (doc, sum as f32))
    }
}
