//! The `nested` query.

pub(crate) mod parse;

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::iter::once;

use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Query, Role};

/// The parents of the nested rows that match `query`.
#[derive(Clone, Debug, PartialEq)]
pub struct NestedQuery {
    pub path: String,
    /// The path of the parent rows, unless they are the documents themselves.
    pub parent_path: Option<String>,
    /// The inner query, which matches rows of `path` only.
    pub query: Query,
    pub score: NestedScore,
}

/// How the scores of the matching rows make their parent's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NestedScore {
    Avg,
    Max,
    Min,
    Sum,
    /// The parent scores 0.
    None,
}

impl CompoundQuery for NestedQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.path.hash(state);
    }

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        once((&self.query, Role::Scoring))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        once((&mut self.query, Role::Scoring))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        if !scoring {
            self.score = NestedScore::None;
        }
        self.simplify_clauses(self.score != NestedScore::None);
        (self.query == Query::None).then_some(Query::None)
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for NestedQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "Nested({}, {})", self.path, self.query)
    }
}
