//! The weight of one term.

use shoal_index::{DocId, Postings, SegmentReader};
use shoal_query::TermQuery;

use super::{Norms, TermScorer};
use crate::scorer::BoxedScorer;
use crate::weight::{Binder, FastPath, TermState, Weight};
use crate::{Explanation, Result, TermScoring};

pub struct TermWeight {
    pub term: Vec<u8>,
    pub state: TermState,
    pub scoring: TermScoring,
}

impl TermWeight {
    pub fn bind(binder: &mut Binder, query: &TermQuery, boost: f32) -> Result<Self> {
        let state = binder.term(&query.field, &query.term)?;
        let scoring = binder.scoring(&query.field, query.similarity, &[state.doc_freq], boost);
        Ok(Self { term: query.term.clone(), state, scoring })
    }

    pub fn postings<'a>(&self, reader: &'a SegmentReader) -> Result<Option<Postings<'a>>> {
        Ok(self.state.open(reader)?.map(|(_, postings)| postings))
    }

    pub fn term_scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<TermScorer<'a>>> {
        let Some((field, postings)) = self.state.open(reader)? else { return Ok(None) };
        Ok(Some(TermScorer::new(postings, Norms::of(&field)?, &self.scoring)))
    }
}

impl Weight for TermWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(self.term_scorer(reader)?.map(|scorer| Box::new(scorer) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        Ok(self.term_scorer(reader)?.and_then(|mut scorer| {
            let posting = scorer.cursor.find(doc)?;
            let what = format!("{}:{}", self.state.field(), String::from_utf8_lossy(&self.term));
            let freq = scorer.postings().freq(posting) as f32;
            Some(self.scoring.explain(&what, freq, scorer.norms.get(doc)))
        }))
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        lists.extend(self.postings(reader)?);
        Ok(true)
    }

    fn fast_path(&self) -> FastPath<'_> {
        FastPath::Term(self)
    }
}
