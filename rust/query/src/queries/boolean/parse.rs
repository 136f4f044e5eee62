//! Reads `bool`.

use shoal_base::Options;

use crate::minimum_should_match::MinimumShouldMatch;
use crate::{BoolQuery, Parser, Query, Result};

pub(crate) fn bool(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let mut bool = BoolQuery {
        must: parser.clauses(options, "must")?,
        should: parser.clauses(options, "should")?,
        filter: parser.clauses(options, "filter")?,
        must_not: parser.without_inner_hits(|parser| parser.clauses(options, "must_not"))?,
        minimum_should_match: 0,
    };
    let minimum = options.parsed("minimum_should_match", MinimumShouldMatch::parse)?;
    let adjust = options.flag("adjust_pure_negative")?.unwrap_or(true);
    if bool == BoolQuery::default() {
        return Ok(Query::All);
    }
    if adjust && bool.adjust_pure_negative() {
        return Ok(Query::Bool(bool));
    }
    let mut query = Query::Bool(bool);
    if let Some(minimum) = minimum {
        minimum.apply(&mut query);
    }
    Ok(query)
}

impl BoolQuery {
    /// Makes a query that only excludes start from all documents, with a score of 0. Returns
    /// whether it was such a query.
    pub(crate) fn adjust_pure_negative(&mut self) -> bool {
        let negative = self.must.is_empty() && self.should.is_empty() && self.filter.is_empty();
        self.filter.extend(negative.then_some(Query::All));
        negative
    }
}
