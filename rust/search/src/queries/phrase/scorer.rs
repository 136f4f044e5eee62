//! Exact phrases: the rows that have all the terms, verified against their positions.

use multiversion::multiversion;
use shoal_base::cancel;
use shoal_index::{BLOCK, DocId, Postings};

use crate::queries::term::Norms;
use crate::scorer::PostingsCursor;
use crate::{Mask, Scorer, Scores, TermScoring};

struct PhraseTerm<'a> {
    cursor: PostingsCursor<'a>,
    /// How far this term is from the phrase's last, so that each occurrence names an end.
    to_end: u32,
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
        };
        Self { terms: terms.into_iter().map(term).collect(), ends: Vec::new() }
    }

    /// The terms' postings, the rarest first.
    pub fn lists(&self) -> impl Iterator<Item = Postings<'a>> {
        self.terms.iter().map(|term| *term.cursor.postings())
    }

    /// Whether `worth` accepts each term's frequency in `doc`. A phrase occurs no more often than
    /// any of its terms, so if not, its positions need not be read.
    #[inline]
    pub fn is_promising(&mut self, doc: DocId, worth: impl Fn(u32) -> bool) -> bool {
        self.terms.iter_mut().all(|PhraseTerm { cursor, .. }| {
            cursor.find(doc).is_some_and(|posting| worth(cursor.postings().freq(posting)))
        })
    }

    /// Calls `visit` with each of `docs` that has the phrase, and how often. They are sorted, at
    /// most a block, and have all the terms.
    ///
    /// Positions are folded into a word a term, modulo 64, and the words ANDed. That settles all
    /// but the long rows in which a bit is left, which are matched the plain way.
    #[inline]
    pub fn for_each_match(&mut self, docs: &[DocId], mut visit: impl FnMut(DocId, u32)) {
        cancel::check();
        let mut rows = Folded { docs: [0; BLOCK], ends: [(u64::MAX, 0); BLOCK], count: docs.len() };
        rows.docs[..docs.len()].copy_from_slice(docs);
        self.terms.iter_mut().for_each(|term| fold_in(&mut rows, term));
        for (&doc, &(ends, last)) in rows.docs[..rows.count].iter().zip(&rows.ends) {
            let freq = if last < 64 { ends.count_ones() } else { self.freq(doc) };
            if freq > 0 {
                visit(doc, freq);
            }
        }
    }

    /// How often the phrase occurs in `doc`, by merging the terms' positions.
    pub fn freq(&mut self, doc: DocId) -> u32 {
        cancel::check();
        let mut lists = self.terms.iter_mut().map(|PhraseTerm { cursor, to_end }| {
            let positions = cursor.find(doc).map(|posting| cursor.postings().positions(posting));
            positions.into_iter().flatten().map(|position| position.saturating_add(*to_end))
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

/// Rows in which a phrase may still occur.
struct Folded {
    count: usize,
    docs: [DocId; BLOCK],
    /// Where it may end, modulo 64, and the greatest end that any term has named.
    ends: [(u64, u32); BLOCK],
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn fold_in(rows: &mut Folded, term: &mut PhraseTerm) {
    let (mut found, mut kept) = ([(0, 0); BLOCK], 0);
    let count = term.cursor.find_each(&rows.docs[..rows.count], &mut found);
    for &(at, posting) in &found[..count] {
        let (bits, last) = term.cursor.postings().positions(posting).folded();
        let (ends, greatest) = rows.ends[at as usize % BLOCK];
        let ends = ends & bits.rotate_left(term.to_end);
        rows.docs[kept % BLOCK] = rows.docs[at as usize % BLOCK];
        rows.ends[kept % BLOCK] = (ends, greatest.max(last.saturating_add(term.to_end)));
        kept += usize::from(ends != 0);
    }
    rows.count = kept;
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
        self.matcher.terms[0].cursor.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.matcher.terms[0].cursor.cost()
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
