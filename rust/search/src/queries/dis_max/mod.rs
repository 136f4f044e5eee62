//! The weight of a dis_max query.

mod scorer;

use scorer::DisMaxScorer;
use shoal_index::{DocId, Postings, SegmentReader};
use shoal_query::DisMaxQuery;

use crate::scorer::BoxedScorer;
use crate::weight::{Weight, add_all_lists, explanations, scorers};
use crate::{Binder, Explanation, Result};

pub struct DisMaxWeight {
    pub clauses: Vec<Box<dyn Weight>>,
    /// The weight of the clauses other than the best, from 0 to 1.
    pub tie_breaker: f32,
}

impl DisMaxWeight {
    pub fn bind(binder: &mut Binder, query: &DisMaxQuery, boost: f32) -> Result<Self> {
        Ok(Self {
            clauses: binder.bind_all(&query.clauses, boost)?,
            tie_breaker: query.tie_breaker,
        })
    }
}

impl Weight for DisMaxWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut clauses = scorers(&self.clauses, reader)?;
        Ok(match clauses.len() {
            0 | 1 => clauses.pop(),
            _ => Some(Box::new(DisMaxScorer::new(clauses, self.tie_breaker))),
        })
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        add_all_lists(&self.clauses, reader, lists)
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let parts = explanations(&self.clauses, reader, doc)?;
        let score =
            DisMaxScorer::combine(parts.iter().map(|part| part.value), self.tie_breaker.into());
        let description = format!("the best, plus {} times the others, of", self.tie_breaker);
        Ok((!parts.is_empty()).then(|| Explanation::new(score, description, parts)))
    }
}
