//! The `constant_score` query.

use std::fmt::{self, Display, Formatter};
use std::iter::once;

use shoal_base::Options;

use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Parser, Query, Result, Role};

/// Scores 1 wherever `filter` matches.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstantScoreQuery {
    pub filter: Box<Query>,
}

pub(crate) fn parse(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    Ok(Query::constant_score(parser.query(options.required("filter")?)?))
}

impl CompoundQuery for ConstantScoreQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, _state: &mut Fingerprinter) {}

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        once((&*self.filter, Role::Filter))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        once((&mut *self.filter, Role::Filter))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        self.simplify_clauses(scoring);
        (!scoring || self.filter.scores_one()).then(|| self.filter.take())
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for ConstantScoreQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "ConstantScore({})", self.filter)
    }
}
