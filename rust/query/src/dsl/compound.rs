//! `bool`, `dis_max` and `constant_score`.

use super::options::{Options, one_or_many};
use crate::minimum_should_match::MinimumShouldMatch;
use crate::{BoolQuery, Parser, Query, Result};

fn clauses(parser: &mut Parser, options: &mut Options, name: &str) -> Result<Vec<Query>> {
    let clauses = options.get(name).map_or(&[][..], one_or_many);
    clauses.iter().map(|clause| parser.query(clause)).collect()
}

pub(super) fn bool(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let mut bool = BoolQuery {
        must: clauses(parser, options, "must")?,
        should: clauses(parser, options, "should")?,
        filter: clauses(parser, options, "filter")?,
        must_not: clauses(parser, options, "must_not")?,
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

pub(super) fn dis_max(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let clauses = clauses(parser, options, "queries")?;
    if clauses.is_empty() {
        return Err(options.missing("queries"));
    }
    Ok(Query::DisMax { clauses, tie_breaker: options.tie_breaker()?.unwrap_or(0.0) })
}

pub(super) fn constant_score(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    Ok(Query::ConstantScore(Box::new(parser.query(options.required("filter")?)?)))
}
