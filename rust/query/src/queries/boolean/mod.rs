//! The `bool` query: required, optional and excluded clauses.

pub(crate) mod parse;
mod simplify;

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

use crate::display::{clause, list};
use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Query, Role};

/// Scores the sum of its matching `must` and `should` clauses.
///
/// Without a `must` or `filter` clause at least one `should` clause has to match, whatever
/// `minimum_should_match` says; so a query of `must_not` clauses alone matches nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BoolQuery {
    pub must: Vec<Query>,
    pub should: Vec<Query>,
    pub filter: Vec<Query>,
    pub must_not: Vec<Query>,
    pub minimum_should_match: usize,
}

impl CompoundQuery for BoolQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.minimum_should_match.hash(state);
    }

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        let scoring = self.must.iter().chain(&self.should);
        (scoring.map(|clause| (clause, Role::Scoring)))
            .chain(self.filter.iter().map(|clause| (clause, Role::Filter)))
            .chain(self.must_not.iter().map(|clause| (clause, Role::Condition)))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        let scoring = self.must.iter_mut().chain(&mut self.should);
        (scoring.map(|clause| (clause, Role::Scoring)))
            .chain(self.filter.iter_mut().map(|clause| (clause, Role::Filter)))
            .chain(self.must_not.iter_mut().map(|clause| (clause, Role::Condition)))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        self.simplify_clauses(scoring);
        self.simpler(scoring)
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for BoolQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let groups =
            [("+", &self.must), ("-", &self.must_not), ("", &self.should), ("#", &self.filter)];
        let clauses = groups.iter().flat_map(|(sign, group)| {
            group.iter().map(move |query| format!("{sign}{}", clause(query)))
        });
        match self.minimum_should_match {
            0 => f.write_str(&list(clauses, " ")),
            minimum => write!(f, "({})~{minimum}", list(clauses, " ")),
        }
    }
}
