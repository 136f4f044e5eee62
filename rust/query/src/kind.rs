//! What each kind of query must say about itself.
//!
//! A kind implements one of these two traits, and is listed in `queries::dispatch`. No question has
//! a default answer, so a new kind does not compile until it has answered them all.

use std::fmt::Display;

use crate::fingerprint::Fingerprinter;
use crate::queries::dispatch;
use crate::{Error, Leaf, Query, Role};

/// A query with no clauses.
pub(crate) trait LeafQuery: Display {
    /// Whether every match scores 1, so that a `constant_score` around the query can be dropped.
    /// False is always safe.
    fn scores_one(&self) -> bool;

    /// Hashes the query. Equal queries must hash alike. The bytes hashed count as its size, and
    /// any other large allocation must be added, since the filter cache budgets by that size.
    fn fingerprint(&self, state: &mut Fingerprinter);

    /// Reports the terms that a highlight should mark, if there are any.
    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>));
}

/// A query that holds other queries. Its clauses are hashed and highlighted for it.
pub(crate) trait CompoundQuery: Display {
    /// See [`LeafQuery::scores_one`].
    fn scores_one(&self) -> bool;

    /// Like [`LeafQuery::fingerprint`], for what the query holds besides its clauses.
    fn fingerprint(&self, state: &mut Fingerprinter);

    /// The queries directly below this one.
    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)>;

    /// The clauses that may be rewritten.
    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)>;

    /// Simplifies the query and its clauses in place, and returns a replacement if there is a
    /// smaller one. Without `scoring`, only the matches have to be preserved.
    fn simplify(&mut self, scoring: bool) -> Option<Query>;

    /// The error that the query met while it ran, not counting those of its clauses.
    fn failure(&self) -> Option<&Error>;

    /// The first step of most implementations of `simplify`.
    fn simplify_clauses(&mut self, scoring: bool) {
        self.clauses_mut()
            .for_each(|(clause, role)| clause.simplify(scoring && role == Role::Scoring));
    }
}

impl Query {
    /// Rewrites the query into a smaller one with the same matches and, if `scoring`, the same scores.
    pub fn simplify(&mut self, scoring: bool) {
        if let Some(simpler) = dispatch!(self, _ => None, compound => compound.simplify(scoring)) {
            *self = simpler;
        }
    }

    pub(crate) fn scores_one(&self) -> bool {
        dispatch!(self, leaf => leaf.scores_one(), compound => compound.scores_one())
    }
}
