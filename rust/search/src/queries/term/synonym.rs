//! Several terms that score as one.

use shoal_index::{DocId, END, SegmentReader};
use shoal_query::{Query, SynonymQuery};

use super::Norms;
use crate::scorer::{BoxedScorer, PostingsCursor};
use crate::weight::TermState;
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, TermScoring, Weight};

/// The postings of several terms in one segment. It matches the rows that have any of them.
pub(crate) struct AnyTerm<'a>(pub Vec<PostingsCursor<'a>>);

impl<'a> AnyTerm<'a> {
    /// `None` if the segment has none of the terms.
    pub fn open(states: &[TermState], reader: &'a SegmentReader) -> Result<Option<Self>> {
        let mut cursors = Vec::new();
        for state in states {
            cursors.extend(state.open(reader)?.map(|(_, postings)| PostingsCursor::new(postings)));
        }
        Ok((!cursors.is_empty()).then_some(Self(cursors)))
    }
}

impl Scorer for AnyTerm<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.0.iter_mut().map(|cursor| cursor.next_candidate(target)).min().unwrap_or(END)
    }

    fn cost(&self) -> u64 {
        self.0.iter().map(Scorer::cost).sum()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let mut found = Mask::EMPTY;
        self.0.iter_mut().for_each(|cursor| cursor.add_matches(base, mask, &mut found));
        mask.and(&found);
    }
}

pub(crate) struct SynonymWeight {
    query: SynonymQuery,
    states: Vec<TermState>,
    scoring: TermScoring,
}

impl SynonymWeight {
    pub fn bind(binder: &mut Binder, query: &SynonymQuery, boost: f32) -> Result<Self> {
        let states = query.terms.iter().map(|term| binder.term(&query.field, term));
        let states = states.collect::<Result<Vec<_>>>()?;
        let doc_freq = states.iter().map(|state| state.doc_freq).max().unwrap_or(0);
        let scoring = binder.scoring(&query.field, query.similarity, &[doc_freq], boost);
        Ok(Self { query: query.clone(), states, scoring })
    }

    fn open<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<SynonymScorer<'a>>> {
        let field = reader.segment().field(&self.query.field);
        let Some((field, terms)) = field.zip(AnyTerm::open(&self.states, reader)?) else {
            return Ok(None);
        };
        Ok(Some(SynonymScorer { terms, norms: Norms::of(&field)?, scoring: &self.scoring }))
    }
}

impl Weight for SynonymWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.open(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(mut scorer) = self.open(reader)? else { return Ok(None) };
        let freq_of = |cursor: &mut PostingsCursor| {
            cursor.find(doc).map(|posting| cursor.postings().freq(posting))
        };
        let freq: u32 = scorer.terms.0.iter_mut().filter_map(freq_of).sum();
        let what = Query::Synonym(self.query.clone()).to_string();
        Ok((freq > 0).then(|| self.scoring.explain(&what, freq as f32, scorer.norms.get(doc))))
    }
}

struct SynonymScorer<'a> {
    terms: AnyTerm<'a>,
    norms: Norms<'a>,
    scoring: &'a TermScoring,
}

impl Scorer for SynonymScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.terms.next_candidate(target)
    }

    fn cost(&self) -> u64 {
        self.terms.cost()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        self.terms.matches(base, mask);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let mut found = Mask::EMPTY;
        // `scores` holds the frequencies until all are added up.
        for cursor in &mut self.terms.0 {
            let postings = *cursor.postings();
            cursor.visit_window(base, &mut mask.clone(), |offset, posting| {
                let so_far = if found.contains(offset) { scores[offset] } else { 0.0 };
                scores[offset] = so_far + postings.freq(posting) as f32;
                found.insert(offset);
            });
        }
        *mask = found;
        mask.iter().for_each(|offset| {
            scores[offset] =
                self.scoring.score(scores[offset], self.norms.get(base + offset as DocId));
        });
    }

    fn max_score(&self) -> f32 {
        self.scoring.score(u32::MAX as f32, 1)
    }
}
