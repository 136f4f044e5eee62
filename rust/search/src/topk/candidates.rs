//! A batch of documents whose scores are summed a term at a time. A document is dropped once it
//! cannot reach the threshold.

use shoal_index::{BLOCK, DocId};

use crate::Scorer;
use crate::queries::term::TermScorer;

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

    pub fn docs(&self) -> &[DocId] {
        &self.docs[..self.count]
    }

    /// Starts afresh with rows, their scores so far, and the most that each may yet gain.
    #[inline]
    pub fn start(&mut self, rows: impl Iterator<Item = (DocId, f32, f64)>) {
        self.count = 0;
        for (at, (doc, score, slack)) in (0..BLOCK).zip(rows) {
            (self.docs[at], self.sums[at], self.slack[at]) = (doc, score.into(), slack);
            self.count = at + 1;
        }
    }

    /// Replaces the term's best score by its real one in the rows that have the term, and drops
    /// the rows that can no longer come above `floor`.
    #[inline]
    pub fn add_scores(&mut self, term: &mut TermScorer, floor: f64) {
        let max_score = f64::from(term.max_score());
        term.score_each(&self.docs[..self.count], |at, score| {
            self.sums[at % BLOCK] += f64::from(score);
            self.slack[at % BLOCK] -= max_score;
        });
        self.keep_above(floor);
    }

    /// Adds a score to each row, and drops the rows that can no longer come above `floor`.
    #[inline]
    pub fn add_each(&mut self, scores: &[f32; BLOCK], floor: f64) {
        let sums = self.sums[..self.count].iter_mut();
        sums.zip(scores).for_each(|(sum, &score)| *sum += f64::from(score));
        self.keep_above(floor);
    }

    #[inline]
    fn keep_above(&mut self, floor: f64) {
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
