//! Scores a Chinese word, weighting each occurrence: as a whole word, as part of a longer one, or
//! across the boundary of two.

use std::ops::Range;

use shoal_index::{DocId, END, Postings, SegmentReader, WINDOW};
use shoal_query::{InnerTerm, Query, WordQuery};

use super::{Norms, TermScorer, TermWeight};
use crate::scorer::{BoxedScorer, PostingsCursor};
use crate::weight::{FastPath, TermState};
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, TermScoring, Weight};

pub(crate) fn bind(binder: &mut Binder, query: &WordQuery, boost: f32) -> Result<Box<dyn Weight>> {
    let (mut own, mut inner, mut doc_freq) = (Vec::new(), Vec::new(), 0);
    for term in &query.terms {
        let state = binder.term(&query.field, term)?;
        doc_freq = doc_freq.max(state.doc_freq);
        own.extend(query.finds_whole.then_some(state));
    }
    for term in &query.inner {
        let state = binder.term(&term.field, &term.term)?;
        doc_freq = doc_freq.max(if term.is_part { state.doc_freq } else { 0 });
        if state.doc_freq > 0 {
            inner.push((state, term.weight(), term.is_repeated));
        }
    }
    inner.sort_by_key(|&(.., is_repeated)| !is_repeated);
    let scoring = binder.scoring(&query.field, query.similarity, &[doc_freq], boost);
    if inner.is_empty() && own.len() == 1 {
        let (term, state) = (query.terms[0].clone(), own.remove(0));
        return Ok(Box::new(TermWeight { term, state, scoring }));
    }
    Ok(Box::new(WordWeight { query: query.clone(), own, inner, scoring }))
}

struct WordWeight {
    query: WordQuery,
    own: Vec<TermState>,
    /// The inner terms, each with its weight and whether `own` counts it too.
    inner: Vec<(TermState, f32, bool)>,
    scoring: TermScoring,
}

impl WordWeight {
    fn open<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<WordScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.query.field) else { return Ok(None) };
        let (norms, scoring, mut lists) = (Norms::of(&field)?, &self.scoring, Vec::new());
        for state in &self.own {
            if let Some((_, postings)) = state.open(reader)? {
                let bound = TermScorer::new(postings, norms, scoring).max_score();
                lists.push(List { cursor: PostingsCursor::new(postings), weight: 1.0, bound });
            }
        }
        let (own, mut repeated) = (lists.len(), lists.len());
        for &(ref state, weight, is_repeated) in &self.inner {
            if let Some((_, postings)) = state.open(reader)? {
                let bound = scoring.score(weight * greatest_freq(&postings) as f32, 0);
                lists.push(List { cursor: PostingsCursor::new(postings), weight, bound });
                repeated += usize::from(is_repeated);
            }
        }
        Ok((!lists.is_empty()).then_some(WordScorer { lists, own, repeated, norms, scoring }))
    }
}

fn greatest_freq(postings: &Postings) -> u32 {
    let greatest = match postings.impacts() {
        Some(impacts) => impacts.pairs().into_iter().map(|(freq, _)| freq).max(),
        None => (0..postings.doc_freq()).map(|posting| postings.freq(posting)).max(),
    };
    greatest.unwrap_or(0)
}

impl Weight for WordWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.open(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn fast_path(&self) -> FastPath<'_> {
        FastPath::Word
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(mut scorer) = self.open(reader)? else { return Ok(None) };
        let mut freq = 0.0;
        for (lists, step) in scorer.steps() {
            for List { cursor, weight, .. } in &mut scorer.lists[lists] {
                if let Some(posting) = cursor.find(doc) {
                    freq = step.apply(freq, cursor.postings().freq(posting), *weight);
                }
            }
        }
        let what = Query::Word(Box::new(self.query.clone()));
        Ok((freq > 0.0)
            .then(|| self.scoring.explain(&what.to_string(), freq, scorer.norms.get(doc))))
    }
}

struct List<'a> {
    cursor: PostingsCursor<'a>,
    weight: f32,
    /// The most that this list's occurrences could score alone.
    bound: f32,
}

struct WordScorer<'a> {
    /// The field's own terms up to `own`, then the inner terms that they repeat up to `repeated`.
    lists: Vec<List<'a>>,
    own: usize,
    repeated: usize,
    norms: Norms<'a>,
    scoring: &'a TermScoring,
}

/// What a list does to the frequency of a row that it has.
#[derive(Clone, Copy)]
enum Step {
    Add,
    TakeOff,
}

impl Step {
    #[inline]
    fn apply(self, so_far: f32, freq: u32, weight: f32) -> f32 {
        match self {
            Self::Add => so_far + freq as f32 * weight,
            // A filter such as `unique` may leave fewer of the field's own terms than are repeated.
            Self::TakeOff => (so_far - freq as f32).max(0.0),
        }
    }
}

impl WordScorer<'_> {
    /// How the lists make a row's frequency, in order.
    fn steps(&self) -> [(Range<usize>, Step); 3] {
        let (own, all) = (self.own, self.lists.len());
        [(0..own, Step::Add), (own..self.repeated, Step::TakeOff), (own..all, Step::Add)]
    }

    /// The rows of the window in whose blocks the word's one term, with `help`, may pass `floor`.
    fn promising_blocks(&self, base: DocId, help: f32, floor: f64) -> Mask {
        let (postings, end) = (self.lists[0].cursor.postings(), base + WINDOW as DocId);
        let mut rows = Mask::EMPTY;
        let blocks = postings.find_block(0, base)..postings.block_count();
        for block in blocks.take_while(|&block| postings.block_start(block) < end) {
            let impacts = postings.block_impacts(block);
            let bound = impacts.map_or(self.lists[0].bound, |impacts| self.scoring.bound(impacts));
            if f64::from(self.bound(bound + help)) > floor {
                let first = postings.block_start(block).max(base) - base;
                let last = postings.block_end(block).min(end - 1) - base;
                rows.0[first as usize / 64..=last as usize / 64].fill(u64::MAX);
            }
        }
        rows
    }

    /// The most that some lists can score together. A score is concave in the frequency, so their
    /// bounds add up; the margin covers rounding.
    fn bound(&self, sum_of_bounds: f32) -> f32 {
        let ceiling = self.scoring.score(u32::MAX as f32, 0);
        ceiling.min(sum_of_bounds * 1.0001 + self.scoring.score(4.0, 0) * 1e-5)
    }
}

impl Scorer for WordScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.lists.iter_mut().map(|list| list.cursor.next_candidate(target)).min().unwrap_or(END)
    }

    fn cost(&self) -> u64 {
        self.lists.iter().map(|list| list.cursor.cost()).sum()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let mut found = Mask::EMPTY;
        self.add_matches(base, mask, &mut found);
        mask.and(&found);
    }

    fn add_matches(&mut self, base: DocId, wanted: &Mask, found: &mut Mask) {
        self.lists.iter_mut().for_each(|list| list.cursor.add_matches(base, wanted, found));
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let mut found = Mask::EMPTY;
        // `scores` holds the frequencies until all are added up.
        for (lists, step) in self.steps() {
            for List { cursor, weight, .. } in &mut self.lists[lists] {
                if cursor.next_candidate(base) - base >= WINDOW as DocId {
                    continue;
                }
                let postings = *cursor.postings();
                cursor.visit_window(base, &mut mask.clone(), |offset, posting| {
                    let so_far = if found.contains(offset) { scores[offset] } else { 0.0 };
                    scores[offset] = step.apply(so_far, postings.freq(posting), *weight);
                    found.insert(offset);
                });
            }
        }
        *mask = found;
        mask.iter().for_each(|offset| {
            scores[offset] =
                self.scoring.score(scores[offset], self.norms.get(base + offset as DocId));
        });
    }

    fn max_score(&self) -> f32 {
        self.bound(self.lists.iter().map(|list| list.bound).sum())
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        if f64::from(self.max_score()) <= floor {
            return mask.clear();
        }
        let chance = self.lists.iter().filter(|list| list.weight == InnerTerm::CHANCE);
        let chance: f32 = chance.map(|list| list.bound).sum();
        if f64::from(self.bound(chance)) > floor {
            return;
        }
        // A row needs a whole word, in a block that scores well enough, or else a part.
        let (mut found, own) = (Mask::EMPTY, self.own);
        self.lists[..own]
            .iter_mut()
            .for_each(|list| list.cursor.add_matches(base, mask, &mut found));
        if own == 1 {
            found.and(&self.promising_blocks(base, chance, floor));
        }
        for list in self.lists[own..].iter_mut().filter(|list| list.weight > InnerTerm::CHANCE) {
            list.cursor.add_matches(base, mask, &mut found);
        }
        mask.and(&found);
    }
}
