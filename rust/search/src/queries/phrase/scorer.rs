//! Exact phrases: the rows that have all the terms, verified against their positions.

use shoal_index::{BLOCK, DocId};

use super::PhraseMatcher;
use crate::queries::term::Norms;
use crate::{Mask, Scorer, Scores, TermScoring};

pub struct PhraseScorer<'a> {
    pub matcher: PhraseMatcher<'a>,
    pub norms: Norms<'a>,
    pub scoring: &'a TermScoring,
}

impl PhraseScorer<'_> {
    /// Leaves in `mask` the rows that have every term.
    fn intersect(&mut self, base: DocId, mask: &mut Mask) {
        self.matcher.cursors().for_each(|cursor| cursor.matches(base, mask));
    }

    /// Leaves in `mask` the rows that have the phrase, and tells `visit` their frequencies.
    fn verify(&mut self, base: DocId, mask: &mut Mask, mut visit: impl FnMut(DocId, u32)) {
        self.intersect(base, mask);
        let candidates = std::mem::replace(mask, Mask::EMPTY);
        let (mut docs, mut count) = ([0; BLOCK], 0);
        let mut check = |docs: &[DocId]| {
            self.matcher.for_each_match(docs, |doc, freq| {
                mask.insert((doc - base) as usize);
                visit(doc, freq);
            })
        };
        candidates.iter().for_each(|offset| {
            docs[count] = base + offset as DocId;
            count = (count + 1) % BLOCK;
            if count == 0 {
                check(&docs);
            }
        });
        if count > 0 {
            check(&docs[..count]);
        }
    }
}

impl Scorer for PhraseScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.matcher.cursors().next().map_or(target, |rarest| rarest.next_candidate(target))
    }

    fn cost(&self) -> u64 {
        self.matcher.lists().next().map_or(0, |rarest| rarest.doc_freq().into())
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.verify(base, mask, |_, _| ());
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let (norms, scoring) = (self.norms, self.scoring);
        self.verify(base, mask, |doc, freq| {
            scores[(doc - base) as usize] = scoring.score(freq as f32, norms.get(doc));
        });
    }

    fn max_score(&self) -> f32 {
        let bounds = self.matcher.lists().filter_map(|postings| postings.impacts());
        let any_frequency = self.scoring.score(u32::MAX as f32, 1);
        bounds.map(|impacts| self.scoring.bound(impacts)).fold(any_frequency, f32::min)
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        if f64::from(self.max_score()) <= floor { mask.clear() } else { self.intersect(base, mask) }
    }
}
