//! The weight of an exact phrase: it scores as one term, as rare as all of its terms together.

use shoal_index::{DocId, SegmentReader};
use shoal_query::PhraseQuery;

use super::{PhraseMatcher, PhraseScorer};
use crate::queries::term::Norms;
use crate::scorer::BoxedScorer;
use crate::weight::{Binder, FastPath, TermState, Weight};
use crate::{Explanation, Result, TermScoring};

pub struct PhraseWeight {
    query: PhraseQuery,
    states: Vec<TermState>,
    scoring: TermScoring,
}

impl PhraseWeight {
    pub fn bind(binder: &mut Binder, query: &PhraseQuery, boost: f32) -> Result<Self> {
        let states = query.terms.iter().map(|(_, term)| binder.term(&query.field, term));
        let states = states.collect::<Result<Vec<_>>>()?;
        let doc_freqs: Vec<_> = states.iter().map(|state| state.doc_freq).collect();
        let scoring = binder.scoring(&query.field, query.similarity, &doc_freqs, boost);
        Ok(Self { query: query.clone(), states, scoring })
    }

    pub fn phrase_scorer<'a>(
        &'a self,
        reader: &'a SegmentReader,
    ) -> Result<Option<PhraseScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.query.field) else { return Ok(None) };
        let mut lists = Vec::with_capacity(self.states.len());
        for (state, (position, _)) in self.states.iter().zip(&self.query.terms) {
            let Some((_, postings)) = state.open(reader)? else { return Ok(None) };
            lists.push((*position, postings));
        }
        let (matcher, norms) = (PhraseMatcher::new(lists), Norms::of(&field)?);
        Ok(Some(PhraseScorer { matcher, norms, scoring: &self.scoring }))
    }
}

impl Weight for PhraseWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.phrase_scorer(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(mut scorer) = self.phrase_scorer(reader)? else { return Ok(None) };
        let words: Vec<_> =
            self.query.terms.iter().map(|term| String::from_utf8_lossy(&term.1)).collect();
        let what = format!("{}:\"{}\"", self.query.field, words.join(" "));
        let freq = scorer.matcher.freq(doc);
        Ok((freq > 0).then(|| self.scoring.explain(&what, freq as f32, scorer.norms.get(doc))))
    }

    fn fast_path(&self) -> FastPath<'_> {
        FastPath::Phrase(self)
    }
}
