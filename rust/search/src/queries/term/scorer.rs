//! Scoring one term.

use shoal_index::{BLOCK, DocId, FieldReader, Postings};

use crate::scorer::PostingsCursor;
use crate::{Mask, Result, Scorer, Scores, TermScoring};

/// The encoded lengths of a field in one segment.
#[derive(Clone, Copy)]
pub struct Norms<'a>(&'a [u8]);

impl<'a> Norms<'a> {
    pub fn of(field: &FieldReader<'a>) -> Result<Self> {
        Ok(Self(field.norms()?.unwrap_or_default()))
    }

    /// In a field without norms, every length is 1.
    #[inline]
    pub fn get(&self, doc: DocId) -> u8 {
        self.0.get(doc as usize).copied().unwrap_or(1)
    }
}

pub struct TermScorer<'a> {
    pub cursor: PostingsCursor<'a>,
    pub norms: Norms<'a>,
    pub scoring: &'a TermScoring,
    max_score: f32,
}

impl<'a> TermScorer<'a> {
    pub fn new(postings: Postings<'a>, norms: Norms<'a>, scoring: &'a TermScoring) -> Self {
        let mut scorer =
            Self { cursor: PostingsCursor::new(postings), norms, scoring, max_score: 0.0 };
        scorer.max_score = match postings.impacts() {
            Some(impacts) => scoring.bound(impacts),
            None => {
                let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
                let count = scorer.score_block(0, &mut docs, &mut scores);
                scores[..count].iter().copied().fold(0.0, f32::max)
            }
        };
        scorer
    }

    #[inline]
    pub fn postings(&self) -> &Postings<'a> {
        self.cursor.postings()
    }

    /// No posting of `block` scores more than this.
    #[inline]
    pub fn block_bound(&self, block: usize) -> f32 {
        self.postings()
            .block_impacts(block)
            .map_or(self.max_score, |impacts| self.scoring.bound(impacts))
    }

    /// Decodes and scores all of `block`, and returns the number of its postings.
    pub fn score_block(
        &self,
        block: usize,
        docs: &mut [DocId; BLOCK],
        scores: &mut [f32; BLOCK],
    ) -> usize {
        let (count, mut freqs) = (self.postings().decode_docs(block, docs), [0; BLOCK]);
        self.postings().freqs(block).decode(count, &mut freqs);
        // Gathering first leaves a second loop of pure arithmetic, which is vectorised.
        for (factor, &doc) in scores.iter_mut().zip(&docs[..count]) {
            *factor = self.scoring.factor(self.norms.get(doc));
        }
        for (score, &freq) in scores.iter_mut().zip(&freqs[..count]) {
            *score = self.scoring.score_with(freq as i32 as f32, *score);
        }
        count
    }

    /// Calls `visit` with the index and the score of each of the sorted `docs` that has the term.
    /// Each step is a loop of its own, so that the cache misses of its rows overlap.
    #[inline]
    pub fn score_each(&mut self, docs: &[DocId], mut visit: impl FnMut(usize, f32)) {
        let mut found = [(0, 0); BLOCK];
        let count = self.cursor.find_each(docs, &mut found);
        let postings = self.postings();
        found[..count].iter_mut().for_each(|(_, posting)| *posting = postings.freq(*posting));
        for &(at, freq) in &found[..count] {
            let norm = self.norms.get(docs[at as usize]);
            visit(at as usize, self.scoring.score(freq as f32, norm));
        }
    }
}

impl Scorer for TermScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.cursor.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.cursor.cost()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.cursor.matches(base, mask);
    }

    fn add_matches(&mut self, base: DocId, wanted: &Mask, found: &mut Mask) {
        self.cursor.add_matches(base, wanted, found);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let (postings, norms, scoring) = (*self.postings(), self.norms, self.scoring);
        self.cursor.visit_window(base, mask, |offset, posting| {
            let norm = norms.get(base + offset as DocId);
            scores[offset] = scoring.score(postings.freq(posting) as f32, norm);
        });
    }

    fn max_score(&self) -> f32 {
        self.max_score
    }
}
