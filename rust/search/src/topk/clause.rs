//! A clause of [`super::any_clause`], as lists of rows that are scored a batch at a time.

use shoal_index::{BLOCK, DocId, SegmentReader, WINDOW};

use super::Accept;
use crate::queries::term::{Occurrences, TermScorer, WordScorer};
use crate::scorer::BoxedScorer;
use crate::weight::FastPath;
use crate::window::next_window;
use crate::{Mask, Result, Scorer, Scores, Weight};

pub(super) struct Clause<'a> {
    scorer: Kind<'a>,
    /// For each list, whether it is open: its pass has not finished yet.
    is_open: Vec<bool>,
    /// The most that it scores in a row that only open lists have.
    pub max: f64,
}

enum Kind<'a> {
    /// A term is a word of one list.
    Word(WordScorer<'a>),
    /// Its matches count as one list.
    Other(BoxedScorer<'a>, Box<Scores>),
}

/// Sorted rows of one list, each with the most that the list's clause can score there.
pub(super) struct Batch {
    pub count: usize,
    pub docs: [DocId; BLOCK],
    pub bounds: [f32; BLOCK],
}

impl<'a> Clause<'a> {
    pub fn new(weight: &'a dyn Weight, reader: &'a SegmentReader) -> Result<Option<Self>> {
        let scratch = || vec![0.0; WINDOW].try_into().expect("a window");
        let scorer = match weight.fast_path() {
            FastPath::Term(term) => term.term_scorer(reader)?.map(|term| Kind::Word(term.into())),
            FastPath::Word(word) => word.open(reader)?.map(Kind::Word),
            _ => weight.scorer(reader)?.map(|scorer| Kind::Other(scorer, scratch())),
        };
        Ok(scorer.map(|scorer| {
            let (lists, max) = match &scorer {
                Kind::Word(word) => (word.lists.len(), word.max_score()),
                Kind::Other(scorer, _) => (1, scorer.max_score()),
            };
            Self { scorer, is_open: vec![true; lists], max: max.into() }
        }))
    }

    /// What each list holds.
    pub fn occurrences(&self) -> impl Iterator<Item = Occurrences> {
        (0..self.is_open.len()).map(|list| match &self.scorer {
            Kind::Word(word) => word.lists[list].occurrences,
            Kind::Other(..) => Occurrences::Whole,
        })
    }

    /// Whether scoring a row can fail the search, as a function of a missing value does.
    pub fn can_fail(&self) -> bool {
        matches!(self.scorer, Kind::Other(..))
    }

    pub fn has_open_lists(&self) -> bool {
        self.is_open.contains(&true)
    }

    pub fn close(&mut self, list: usize) {
        self.is_open[list] = false;
        self.max = match &self.scorer {
            Kind::Word(word) if self.has_open_lists() => word.bound(self.open_bounds(word)).into(),
            _ => 0.0,
        };
    }

    fn open_bounds(&self, word: &WordScorer) -> f32 {
        word.lists
            .iter()
            .zip(&self.is_open)
            .filter(|(_, open)| **open)
            .map(|(list, _)| list.bound)
            .sum()
    }

    /// Fills `batch` with the next rows of `list` in which the clause may score above `floor`,
    /// unless there are no more. `next` starts at 0, and keeps the place.
    pub fn next_batch(
        &mut self,
        list: usize,
        next: &mut u32,
        floor: f64,
        accept: &mut Accept,
        batch: &mut Batch,
    ) -> bool {
        match &mut self.scorer {
            Kind::Other(scorer, _) => next_matches(&mut **scorer, next, floor, accept, batch),
            Kind::Word(_) => self.next_block(list, next, floor, batch),
        }
    }

    fn next_block(&self, list: usize, next: &mut u32, floor: f64, batch: &mut Batch) -> bool {
        let Kind::Word(word) = &self.scorer else { return false };
        let lead = &word.lists[list];
        // It counts each occurrence as a whole word, which is the most that any counts.
        let term =
            TermScorer::with_bound(*lead.cursor.postings(), word.norms, word.scoring, lead.bound);
        // The margin covers rounding.
        let (max, rest) = (self.max as f32, (self.open_bounds(word) - lead.bound).max(0.0));
        let others = word.bound(rest) + max * 1e-4;
        let needed = (floor as f32 - others).next_down();
        while (*next as usize) < term.postings().block_count() {
            let block = std::mem::replace(next, *next + 1) as usize;
            if lead.occurrences == Occurrences::Whole && term.block_bound(block) < needed {
                continue;
            }
            batch.count = term.score_block_above(block, needed, &mut batch.docs, &mut batch.bounds);
            let bounds = batch.bounds[..batch.count].iter_mut();
            bounds.for_each(|bound| *bound = max.min(*bound + others));
            return true;
        }
        false
    }

    /// The scores of sorted rows. They are right for those that no closed list has.
    pub fn score_each(&mut self, docs: &[DocId]) -> [f32; BLOCK] {
        let mut scores = [0.0; BLOCK];
        match &mut self.scorer {
            Kind::Word(word) => {
                word.add_freqs(docs, |list| self.is_open[list], &mut scores);
                for (score, &doc) in scores.iter_mut().zip(docs) {
                    let scored = word.scoring.score(*score, word.norms.get(doc));
                    *score = if *score > 0.0 { scored } else { 0.0 };
                }
            }
            Kind::Other(scorer, scratch) => {
                let mut scores = scores.iter_mut();
                for docs in docs.chunk_by(|&a, &b| window_of(a) == window_of(b)) {
                    let (base, mut mask) = (window_of(docs[0]), Mask::EMPTY);
                    docs.iter().for_each(|doc| mask.insert((doc - base) as usize));
                    scorer.score(base, &mut mask, scratch);
                    for (at, score) in docs.iter().map(|doc| (doc - base) as usize).zip(&mut scores)
                    {
                        *score = if mask.contains(at) { scratch[at] } else { 0.0 };
                    }
                }
            }
        }
        scores
    }

    pub fn is_in_closed_list(&mut self, doc: DocId) -> bool {
        match &mut self.scorer {
            Kind::Word(word) => {
                let mut lists = word.lists.iter_mut().zip(&self.is_open);
                lists.any(|(list, open)| !open && list.cursor.find(doc).is_some())
            }
            Kind::Other(..) if self.is_open[0] => false,
            Kind::Other(scorer, _) => {
                let mut mask = Mask::EMPTY;
                mask.insert(doc as usize % WINDOW);
                scorer.matches(window_of(doc), &mut mask);
                !mask.is_empty()
            }
        }
    }
}

fn window_of(doc: DocId) -> DocId {
    doc - doc % WINDOW as DocId
}

/// [`Clause::next_batch`] for any scorer. `next` is a row.
fn next_matches(
    scorer: &mut dyn Scorer,
    next: &mut DocId,
    floor: f64,
    accept: &mut Accept,
    batch: &mut Batch,
) -> bool {
    let max_doc = accept.reader.max_doc();
    let Some(base) = next_window(scorer, window_of(*next), max_doc) else { return false };
    let mut mask = accept.window(base);
    mask.and(&Mask::range(next.saturating_sub(base) as usize..WINDOW));
    if floor > 0.0 {
        scorer.prune(base, &mut mask, floor);
    }
    scorer.matches(base, &mut mask);
    (batch.count, *next) = (0, base + WINDOW as DocId);
    for doc in mask.iter().map(|offset| base + offset as DocId) {
        if batch.count == BLOCK {
            *next = doc;
            break;
        }
        (batch.docs[batch.count], batch.bounds[batch.count]) = (doc, scorer.max_score());
        batch.count += 1;
    }
    true
}
