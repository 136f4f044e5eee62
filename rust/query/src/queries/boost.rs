//! The `boost` of any query.

use std::fmt::{self, Display, Formatter};
use std::iter::once;

use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Query, Role};

/// Multiplies the weight of every leaf below by a finite, non-negative factor.
#[derive(Clone, Debug, PartialEq)]
pub struct BoostQuery {
    pub query: Box<Query>,
    pub boost: f32,
}

impl CompoundQuery for BoostQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        state.add_float(self.boost.into());
    }

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        once((&*self.query, Role::Scoring))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        once((&mut *self.query, Role::Scoring))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        self.simplify_clauses(scoring);
        if let Query::Boost(inner) = &mut *self.query {
            return Some(inner.query.take().boosted((self.boost * inner.boost).min(f32::MAX)));
        }
        (!scoring || self.boost == 1.0 || *self.query == Query::None).then(|| self.query.take())
    }

    fn failure(&self) -> Option<&Error> {
        None
    }
}

impl Display for BoostQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "({})^{:?}", self.query, self.boost)
    }
}

impl Query {
    #[must_use]
    pub fn boosted(self, boost: f32) -> Self {
        if boost == 1.0 { self } else { Self::Boost(BoostQuery { query: Box::new(self), boost }) }
    }

    /// The query inside a boost and its factor, or else this query and 1.
    pub(crate) fn without_boost(&self) -> (&Query, f64) {
        if let Self::Boost(boosted) = self {
            (&boosted.query, boosted.boost.into())
        } else {
            (self, 1.0)
        }
    }
}
