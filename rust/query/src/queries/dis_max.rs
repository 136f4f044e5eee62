//! The `dis_max` query.

use std::fmt::{self, Display, Formatter};

use shoal_base::Options;

use crate::display::{clause, list};
use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{BoolQuery, Error, Parser, Query, Result, Role};

/// The best clause's score, plus `tie_breaker` times each other's.
#[derive(Clone, Debug, PartialEq)]
pub struct DisMaxQuery {
    pub clauses: Vec<Query>,
    pub tie_breaker: f32,
}

pub(crate) fn parse(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let clauses = parser.clauses(options, "queries")?;
    if clauses.is_empty() {
        return Err(options.missing("queries").into());
    }
    Ok(Query::dis_max(clauses, options.fraction("tie_breaker")?.unwrap_or(0.0)))
}

impl CompoundQuery for DisMaxQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        state.add_float(self.tie_breaker.into());
    }

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        self.clauses.iter().map(|clause| (clause, Role::Scoring))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        self.clauses.iter_mut().map(|clause| (clause, Role::Scoring))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        self.simplify_clauses(scoring);
        self.clauses.retain(|clause| !matches!(clause, Query::None));
        (self.clauses.len() <= 1 || self.tie_breaker == 1.0 || !scoring).then(|| {
            let mut any =
                BoolQuery { should: std::mem::take(&mut self.clauses), ..BoolQuery::default() };
            any.simpler(scoring).unwrap_or(Query::Bool(any))
        })
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for DisMaxQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { clauses, tie_breaker } = self;
        write!(f, "({})", list(clauses.iter().map(clause), " | "))?;
        if *tie_breaker == 0.0 { Ok(()) } else { write!(f, "~{tie_breaker:?}") }
    }
}
