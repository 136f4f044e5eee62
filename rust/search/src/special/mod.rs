//! Weights and scorers for the queries beyond terms, ranges and their boolean combinations.

mod blended;
mod expansion;
mod expression;
mod filter_cache;
mod function_score;
mod function_values;
mod geo;
mod multi_phrase;
mod nested;
mod pattern;
mod sloppy;
mod synonym;

pub use filter_cache::mark_repeated_filters;
pub use nested::children;
use shoal_query::Query;

use crate::weight::{FilterWeight, Matcher};
use crate::{Binder, Result, Weight};

/// The weight of a query that the binder does not serve itself.
pub(crate) fn bind(binder: &mut Binder, query: &Query, boost: f32) -> Result<Box<dyn Weight>> {
    fn filter(matcher: impl Matcher + 'static, score: f32) -> Box<dyn Weight> {
        Box::new(FilterWeight { matcher, score })
    }
    Ok(match query {
        Query::Pattern(query) => filter(pattern::PatternMatcher::bind(binder, query)?, boost),
        Query::Expansion(query) => {
            binder.bind(&expansion::expand(query, binder.segments())?, boost)?
        }
        Query::Synonym(query) => Box::new(synonym::SynonymWeight::bind(binder, query, boost)?),
        Query::Blended(query) => blended::bind(binder, query, boost)?,
        Query::MultiPhrase(query) => multi_phrase::bind(binder, query, boost)?,
        Query::FunctionScore(query) => {
            Box::new(function_score::FunctionWeight::bind(binder, query, boost)?)
        }
        Query::Nested(query) => Box::new(nested::NestedWeight::bind(binder, query, boost)?),
        Query::Geo { field, shape } => {
            filter(geo::Within { field: field.clone(), shape: *shape }, boost)
        }
        Query::Expression(query) => filter(expression::Holds::bind(binder, query)?, boost),
        Query::Cached(query) => filter(filter_cache::CachedFilter::bind(binder, query)?, boost),
        _ => unreachable!("the binder serves {query} itself"),
    })
}
