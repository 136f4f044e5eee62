//! The weight of a dis_max query.

use shoal_index::{DocId, SegmentReader};

use super::{Weight, explanations, scorers};
use crate::scorer::{BoxedScorer, DisMaxScorer};
use crate::{Explanation, Result};

pub struct DisMaxWeight {
    pub clauses: Vec<Box<dyn Weight>>,
    /// From 0 to 1.
    pub tie_breaker: f32,
}

impl Weight for DisMaxWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut clauses = scorers(&self.clauses, reader)?;
        Ok(match clauses.len() {
            0 | 1 => clauses.pop(),
            _ => Some(Box::new(DisMaxScorer::new(clauses, self.tie_breaker))),
        })
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let parts = explanations(&self.clauses, reader, doc)?;
        let score = DisMaxScorer::combine(parts.iter().map(|it| it.value), self.tie_breaker.into());
        let description = format!("the best, plus {} times the others, of", self.tie_breaker);
        Ok((!parts.is_empty()).then(|| Explanation::new(score, description, parts)))
    }
}
