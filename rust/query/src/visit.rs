//! Walks over a query's tree.

use std::sync::Arc;

use crate::kind::{CompoundQuery, LeafQuery};
use crate::pattern::Automaton;
use crate::queries::dispatch;
use crate::{Error, Field, Query, Result, Slot, WordQuery};

/// Something that a query looks for among the terms of a field.
pub enum Leaf<'a> {
    Term {
        field: &'a Field,
        term: &'a [u8],
    },
    Word(&'a WordQuery),
    Phrase {
        field: &'a Field,
        slots: Vec<Slot>,
        slop: u32,
        /// Whether the terms of the last position are prefixes.
        prefix: bool,
    },
    Matcher {
        field: &'a Field,
        matches: TermTest,
    },
}

impl<'a> Leaf<'a> {
    pub(crate) fn matcher(
        field: &'a Field,
        matches: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::Matcher { field, matches: Arc::new(matches) }
    }

    pub(crate) fn accepted_by(field: &'a Field, automaton: Arc<Automaton>) -> Self {
        Self::matcher(field, move |term| automaton.matches(term))
    }

    /// The segment field that it looks in.
    pub fn field(&self) -> &'a Field {
        match self {
            Self::Term { field, .. } | Self::Phrase { field, .. } | Self::Matcher { field, .. } => {
                field
            }
            Self::Word(word) => &word.field,
        }
    }
}

/// Tells whether a term is among those that a query stands for.
pub type TermTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// How a query uses one of its clauses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The clause's score counts towards the query's.
    Scoring,
    /// The clause selects documents, without scoring them.
    Filter,
    /// The clause selects documents to leave out, or to weigh differently.
    Condition,
}

impl Query {
    /// Calls `each` on the queries directly below this one.
    pub fn for_each_clause<'a>(&'a self, mut each: impl FnMut(&'a Query, Role)) {
        dispatch!(self, _ => (), compound => {
            compound.clauses().for_each(|(clause, role)| each(clause, role))
        })
    }

    /// Like `for_each_clause`, but it does not enter a `Cached` filter, which is shared.
    pub fn for_each_clause_mut(&mut self, mut each: impl FnMut(&mut Query, Role)) {
        dispatch!(self, _ => (), compound => {
            compound.clauses_mut().for_each(|(clause, role)| each(clause, role))
        })
    }

    /// Reports the terms that the query looks for, but not those that it excludes.
    pub fn visit<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        dispatch!(self, leaf => leaf.visit_terms(each), _ => ());
        self.for_each_clause(|clause, role| {
            if role != Role::Condition {
                clause.visit(each);
            }
        });
    }

    /// Fails if a function or an expression met a document that it could not take. Scorers cannot
    /// stop a search, so call this once the query has run.
    pub fn check_scores(&self) -> Result<(), Error> {
        let failure = dispatch!(self, _ => None, compound => compound.failure());
        let mut outcome = failure.cloned().map_or(Ok(()), Err);
        self.for_each_clause(|clause, _| {
            if outcome.is_ok() {
                outcome = clause.check_scores();
            }
        });
        outcome
    }
}
