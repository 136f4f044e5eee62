//! Which weight serves which query.

use shoal_query::{BoolQuery, Query};

use super::constant::{Everything, Exists, Ids, Nothing};
use super::numbers::{NumberRange, NumberSet};
use super::term_sets::{TermRange, TermSet};
use super::{
    Binder, BoolWeight, ConstantWeight, DisMaxWeight, FilterWeight, Matcher, PhraseWeight,
    TermWeight, Weight,
};
use crate::Result;

impl Binder<'_> {
    /// The weight of `query`, with each of its leaves multiplied by `boost`.
    pub fn bind(&mut self, query: &Query, boost: f32) -> Result<Box<dyn Weight>> {
        fn filter(matcher: impl Matcher + 'static, score: f32) -> Box<dyn Weight> {
            Box::new(FilterWeight { matcher, score })
        }
        Ok(match query {
            Query::All => filter(Everything, boost),
            Query::None => filter(Nothing, boost),
            Query::Term(query) => Box::new(TermWeight::bind(self, query, boost)?),
            Query::Phrase(query) => Box::new(PhraseWeight::bind(self, query, boost)?),
            Query::TermSet { field, terms } => filter(TermSet::new(field, terms), boost),
            Query::TermRange { field, lower, upper } => {
                let (field, lower, upper) = (field.clone(), lower.clone(), upper.clone());
                filter(TermRange { field, lower, upper }, boost)
            }
            Query::NumberRange { field, min, max } => {
                filter(NumberRange { field: field.clone(), min: *min, max: *max }, boost)
            }
            Query::NumberSet { field, values } => {
                filter(NumberSet { field: field.clone(), values: values.clone() }, boost)
            }
            Query::Exists { field } => filter(Exists(field.clone()), boost),
            Query::Ids(ids) => filter(Ids(ids.clone()), boost),
            Query::Bool(query) => Box::new(self.bind_bool(query, boost)?),
            Query::DisMax { clauses, tie_breaker } => {
                let clauses = self.bind_all(clauses, boost)?;
                Box::new(DisMaxWeight { clauses, tie_breaker: *tie_breaker })
            }
            Query::ConstantScore(inner) => {
                Box::new(ConstantWeight { inner: self.bind_filter(inner)?, score: boost })
            }
            Query::Boost(inner, factor) => self.bind(inner, (boost * factor).min(f32::MAX))?,
            _ => crate::special::bind(self, query, boost)?,
        })
    }

    /// The weight of a clause whose score will not be asked for.
    pub fn bind_filter(&mut self, query: &Query) -> Result<Box<dyn Weight>> {
        self.bind(query, 1.0)
    }

    fn bind_all(&mut self, queries: &[Query], boost: f32) -> Result<Vec<Box<dyn Weight>>> {
        queries.iter().map(|query| self.bind(query, boost)).collect()
    }

    fn bind_bool(&mut self, query: &BoolQuery, boost: f32) -> Result<BoolWeight> {
        let required = !query.must.is_empty() || !query.filter.is_empty();
        Ok(BoolWeight {
            must: self.bind_all(&query.must, boost)?,
            should: self.bind_all(&query.should, boost)?,
            filter: query.filter.iter().map(|it| self.bind_filter(it)).collect::<Result<_>>()?,
            must_not: query
                .must_not
                .iter()
                .map(|it| self.bind_filter(it))
                .collect::<Result<_>>()?,
            minimum_should_match: query.minimum_should_match.max((!required).into()),
        })
    }
}
