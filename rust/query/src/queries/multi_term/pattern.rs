//! A wildcard, prefix or regular expression whose matches all score alike.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::sync::Arc;

use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::pattern::Automaton;
use crate::{Field, Leaf, Query};

/// Any term that an automaton accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct PatternQuery {
    pub field: Field,
    /// The pattern as a query string would spell it.
    pub text: String,
    pub automaton: Arc<Automaton>,
    pub candidates: Candidates,
}

/// What the n-grams of a `wildcard` field tell about the matches of a pattern.
#[derive(Clone, Debug, PartialEq)]
pub enum Candidates {
    Unknown,
    /// Every match is among these documents, whose values remain to be checked.
    Among(Query),
    Exactly(Query),
}

impl LeafQuery for PatternQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        state.add_size(self.automaton.size());
        (&self.field, &self.text).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        each(Leaf::accepted_by(&self.field, self.automaton.clone()));
    }
}

impl Display for PatternQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.field, self.text)
    }
}
