//! A filter that the planner has chosen for the filter cache.

use std::fmt::{self, Display, Formatter};
use std::iter::{empty, once};
use std::sync::Arc;

use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Query, Role};

/// A filter whose matches are worth keeping between searches. It takes the place of a clause
/// that is not scored.
#[derive(Clone, Debug, PartialEq)]
pub struct CachedQuery {
    pub filter: Arc<Query>,
}

impl CompoundQuery for CachedQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, _state: &mut Fingerprinter) {}

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        once((&*self.filter, Role::Filter))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        // The filter is shared with the cache, so it cannot change.
        empty()
    }

    fn simplify(&mut self, _scoring: bool) -> Option<Query> {
        None
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for CachedQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.filter.fmt(f)
    }
}
