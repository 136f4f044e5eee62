//! A Chinese word, weighting each occurrence: as a whole word, as part of a longer one, or
//! across the boundary of two.

use shoal_index::{BLOCK, DocId, Postings, SegmentReader};
use shoal_query::{Query, WordQuery};

use super::word_scorer::{WordList, WordScorer};
use super::{Norms, TermScorer, TermWeight};
use crate::scorer::BoxedScorer;
use crate::weight::{FastPath, TermState};
use crate::{Binder, Explanation, Result, TermScoring, Weight};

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

pub struct WordWeight {
    query: WordQuery,
    own: Vec<TermState>,
    /// The inner terms, each with its weight and whether `own` counts it too.
    inner: Vec<(TermState, f32, bool)>,
    scoring: TermScoring,
}

impl WordWeight {
    pub fn open<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<WordScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.query.field) else { return Ok(None) };
        let (norms, scoring, mut lists) = (Norms::of(&field)?, &self.scoring, Vec::new());
        for state in &self.own {
            if let Some((_, postings)) = state.open(reader)? {
                lists.push(WordList::own(TermScorer::new(postings, norms, scoring)));
            }
        }
        let (own, mut repeated) = (lists.len(), lists.len());
        for &(ref state, weight, is_repeated) in &self.inner {
            if let Some((_, postings)) = state.open(reader)? {
                lists.push(WordList::inner(postings, weight, scoring));
                repeated += usize::from(is_repeated);
            }
        }
        Ok((!lists.is_empty()).then_some(WordScorer { lists, own, repeated, norms, scoring }))
    }
}

impl Weight for WordWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.open(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        for state in self.own.iter().chain(self.inner.iter().map(|(state, ..)| state)) {
            lists.extend(state.open(reader)?.map(|(_, postings)| postings));
        }
        Ok(reader.segment().field(&self.query.field).is_some())
    }

    fn fast_path(&self) -> FastPath<'_> {
        FastPath::Word(self)
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(mut scorer) = self.open(reader)? else { return Ok(None) };
        let mut freqs = [0.0; BLOCK];
        scorer.add_freqs(&[doc], |_| true, &mut freqs);
        let [freq, ..] = freqs;
        let what = Query::Word(Box::new(self.query.clone()));
        Ok((freq > 0.0)
            .then(|| self.scoring.explain(&what.to_string(), freq, scorer.norms.get(doc))))
    }
}
