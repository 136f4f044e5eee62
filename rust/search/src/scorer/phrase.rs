//! Exact phrases: the rows that have all the terms, verified against their positions.

use shoal_index::{DocId, Postings};

use super::{Norms, PostingsCursor};
use crate::{Mask, Scorer, Scores, TermScoring};

struct PhraseTerm<'a> {
    cursor: PostingsCursor<'a>,
    /// How far this term is from the phrase's last, so that each occurrence names an end.
    to_end: u32,
    /// Its posting for the row being looked at.
    posting: u32,
}

/// Counts a phrase's occurrences in a row.
pub struct PhraseMatcher<'a> {
    /// The rarest first.
    terms: Vec<PhraseTerm<'a>>,
    ends: Vec<u32>,
}

impl<'a> PhraseMatcher<'a> {
    /// Takes each term's position in the phrase, and its postings.
    pub fn new(mut terms: Vec<(u32, Postings<'a>)>) -> Self {
        let last = terms.iter().map(|&(position, _)| position).max().unwrap_or(0);
        terms.sort_by_key(|(_, postings)| postings.doc_freq());
        let term = |(position, postings)| PhraseTerm {
            cursor: PostingsCursor::new(postings),
            to_end: last - position,
            posting: 0,
        };
        Self { terms: terms.into_iter().map(term).collect(), ends: Vec::new() }
    }

    /// The terms' postings, the rarest first.
    pub fn lists(&self) -> impl Iterator<Item = Postings<'a>> {
        self.terms.iter().map(|term| *term.cursor.postings())
    }

    /// How often the phrase occurs in `doc`. It occurs no more often than any of its terms, so if
    /// `worth` refuses one of their frequencies, no positions are read and the answer is 0.
    #[inline]
    pub fn freq(&mut self, doc: DocId, worth: impl Fn(u32) -> bool) -> u32 {
        for term in &mut self.terms {
            let Some(posting) = term.cursor.find(doc) else { return 0 };
            if !worth(term.cursor.postings().freq(posting)) {
                return 0;
            }
            term.posting = posting;
        }
        self.count_occurrences()
    }

    fn count_occurrences(&mut self) -> u32 {
        let mut lists = self.terms.iter().map(|term| {
            let positions = term.cursor.postings().positions(term.posting);
            positions.map(|position| position.saturating_add(term.to_end))
        });
        self.ends.clear();
        self.ends.extend(lists.next().expect("a phrase has terms"));
        // Filters such as synonyms can put one term at one position twice.
        self.ends.dedup();
        for mut others in lists {
            let mut other = others.next();
            self.ends.retain(|&end| {
                while other.is_some_and(|other| other < end) {
                    other = others.next();
                }
                other == Some(end)
            });
            if self.ends.is_empty() {
                break;
            }
        }
        self.ends.len() as u32
    }
}

pub struct PhraseScorer<'a> {
    pub matcher: PhraseMatcher<'a>,
    pub norms: Norms<'a>,
    pub scoring: &'a TermScoring,
}

impl PhraseScorer<'_> {
    /// Leaves in `mask` the rows that have every term.
    fn intersect(&mut self, base: DocId, mask: &mut Mask) {
        self.matcher.terms.iter_mut().for_each(|term| term.cursor.matches(base, mask));
    }
}

impl Scorer for PhraseScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.matcher.terms[0].cursor.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.matcher.terms[0].cursor.cost()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.intersect(base, mask);
        mask.retain(|offset| self.matcher.freq(base + offset as DocId, |_| true) > 0);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.intersect(base, mask);
        mask.retain(|offset| {
            let doc = base + offset as DocId;
            let freq = self.matcher.freq(doc, |_| true);
            if freq > 0 {
                scores[offset] = self.scoring.score(freq as f32, self.norms.get(doc));
            }
            freq > 0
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
