//! Walks over a query's tree.

use std::ops::RangeBounds;
use std::sync::{Arc, LazyLock};

use crate::pattern::Automaton;
use crate::{Error, Field, Query, Result, TermMatcher, TermQuery};

/// Something that a query looks for among the terms of a field.
pub enum Leaf<'a> {
    Term {
        field: &'a Field,
        term: &'a [u8],
    },
    Phrase {
        field: &'a Field,
        /// Each position, with the terms that may stand there.
        positions: Vec<(u32, Vec<&'a [u8]>)>,
        slop: u32,
        /// Whether the terms of the last position are prefixes.
        prefix: bool,
    },
    Matcher {
        field: &'a Field,
        matches: TermTest,
    },
}

/// Tells whether a term is among those that a query stands for.
pub type TermTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// What a query makes of one of its clauses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Its score counts towards the query's.
    Scoring,
    /// It selects documents, without scoring them.
    Filter,
    /// It selects documents to leave out, or to weigh differently.
    Condition,
}

/// The body of `for_each_clause` and its twin, which differ only in `mut`.
macro_rules! clauses {
    ($query:ident, $each:ident, $($mut:tt)?) => {
        match $query {
            Query::Bool(bool) => {
                for (clauses, role) in [
                    (&$($mut)? bool.must, Role::Scoring),
                    (&$($mut)? bool.should, Role::Scoring),
                    (&$($mut)? bool.filter, Role::Filter),
                    (&$($mut)? bool.must_not, Role::Condition),
                ] {
                    for clause in clauses {
                        $each(clause, role);
                    }
                }
            }
            Query::DisMax { clauses, .. } => {
                for clause in clauses {
                    $each(clause, Role::Scoring);
                }
            }
            Query::ConstantScore(inner) => $each(inner, Role::Filter),
            Query::Boost(inner, _) => $each(inner, Role::Scoring),
            Query::Nested(nested) => $each(&$($mut)? nested.query, Role::Scoring),
            Query::Expression(expression) => {
                for filter in &$($mut)? expression.filters {
                    $each(filter, Role::Condition);
                }
            }
            Query::FunctionScore(scored) => {
                $each(&$($mut)? scored.query, Role::Scoring);
                for function in &$($mut)? scored.functions {
                    $each(&$($mut)? function.filter, Role::Condition);
                }
            }
            _ => {}
        }
    };
}

impl Query {
    /// Calls `each` on the queries directly below this one.
    pub fn for_each_clause<'a>(&'a self, mut each: impl FnMut(&'a Query, Role)) {
        if let Self::Cached(filter) = self {
            each(filter, Role::Filter);
        }
        clauses!(self, each,);
    }

    /// Likewise, but a `Cached` filter is shared and counts as a leaf.
    pub fn for_each_clause_mut(&mut self, mut each: impl FnMut(&mut Query, Role)) {
        clauses!(self, each, mut);
    }

    /// Reports the terms that the query looks for, but not those that it excludes.
    pub fn visit<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        let term = |query: &'a TermQuery| Leaf::Term { field: &query.field, term: &query.term };
        match self {
            Self::Term(query) => each(term(query)),
            Self::Blended(blended) => blended.terms.iter().for_each(|(query, _)| each(term(query))),
            Self::Synonym(synonym) => {
                synonym
                    .terms
                    .iter()
                    .for_each(|term| each(Leaf::Term { field: &synonym.field, term }));
            }
            Self::Phrase(phrase) => {
                let positions =
                    phrase.terms.iter().map(|(at, term)| (*at, vec![&term[..]])).collect();
                each(Leaf::Phrase { field: &phrase.field, positions, slop: 0, prefix: false });
            }
            Self::MultiPhrase(phrase) => {
                for wording in &phrase.wordings {
                    let slots = wording.iter().map(|slot| {
                        (slot.position, slot.terms.iter().map(Vec::as_slice).collect())
                    });
                    each(Leaf::Phrase {
                        field: &phrase.field,
                        positions: slots.collect(),
                        slop: phrase.slop,
                        prefix: phrase.max_expansions.is_some(),
                    });
                }
            }
            Self::TermSet { field, terms } => {
                terms.iter().for_each(|term| each(Leaf::Term { field, term }));
            }
            Self::TermRange { field, lower, upper } => {
                let (lower, upper) = (lower.clone(), upper.clone());
                each(matcher(field, move |term| {
                    let bounds =
                        (lower.as_ref().map(Vec::as_slice), upper.as_ref().map(Vec::as_slice));
                    RangeBounds::<[u8]>::contains(&bounds, term)
                }));
            }
            Self::Pattern(pattern) => each(accepted(&pattern.field, pattern.automaton.clone())),
            Self::Expansion(expansion) => each(match &expansion.terms {
                TermMatcher::Pattern { automaton, .. } => {
                    accepted(&expansion.field, automaton.clone())
                }
                TermMatcher::Fuzzy(fuzzy) => {
                    let fuzzy = fuzzy.clone();
                    let automaton = LazyLock::new(move || fuzzy.automaton());
                    matcher(&expansion.field, move |term| automaton.closeness(term).is_some())
                }
            }),
            _ => self.for_each_clause(|clause, role| {
                if role != Role::Condition {
                    clause.visit(each);
                }
            }),
        }
    }

    /// Fails if a function or an expression met a document that it could not take. Scorers cannot
    /// stop a search, so call this once the query has run.
    pub fn check_scores(&self) -> Result<(), Error> {
        let failure = match self {
            Self::FunctionScore(scored) => scored.failure.get(),
            Self::Expression(expression) => expression.failure.get(),
            _ => None,
        };
        if let Some(error) = failure {
            return Err(error.clone());
        }
        let mut outcome = Ok(());
        self.for_each_clause(|clause, _| {
            if outcome.is_ok() {
                outcome = clause.check_scores();
            }
        });
        outcome
    }
}

fn matcher(field: &Field, matches: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Leaf<'_> {
    Leaf::Matcher { field, matches: Arc::new(matches) }
}

fn accepted(field: &Field, automaton: Arc<Automaton>) -> Leaf<'_> {
    matcher(field, move |term| automaton.matches(term))
}
