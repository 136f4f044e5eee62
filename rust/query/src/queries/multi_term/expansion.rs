//! A fuzzy word or a scored pattern, which each shard rewrites into the terms that it has.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use shoal_mapping::Similarity;

use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::pattern::{Automaton, Fuzzy};
use crate::{Field, Leaf};

/// Stands for a query over some of a field's terms, which only the term dictionary can tell.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpansionQuery {
    pub field: Field,
    pub terms: TermMatcher,
    pub rewrite: Rewrite,
    pub similarity: Similarity,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TermMatcher {
    Pattern { text: String, automaton: Arc<Automaton> },
    Fuzzy(Fuzzy),
}

/// Which of the matching terms are kept, and how they score. The top terms are the closest to a
/// fuzzy word, and then the first in byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rewrite {
    /// All the terms, for a score of 1.
    Constant,
    /// All the terms, each scored as a term.
    Scoring,
    /// The top terms, each scored as a term.
    Top(usize),
    /// The top terms, each scored by its closeness alone.
    TopBoost(usize),
    /// The top terms, blended as `Blend::Spellings`.
    TopBlended(usize),
}

impl LeafQuery for ExpansionQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        match &self.terms {
            TermMatcher::Pattern { text, .. } => (&self.field, text).hash(state),
            TermMatcher::Fuzzy(fuzzy) => (&self.field, &fuzzy.word).hash(state),
        }
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        each(match &self.terms {
            TermMatcher::Pattern { automaton, .. } => {
                Leaf::accepted_by(&self.field, automaton.clone())
            }
            TermMatcher::Fuzzy(fuzzy) => {
                let fuzzy = fuzzy.clone();
                let automaton = LazyLock::new(move || fuzzy.automaton());
                Leaf::matcher(&self.field, move |term| automaton.closeness(term).is_some())
            }
        });
    }
}

impl Display for ExpansionQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.terms {
            TermMatcher::Pattern { text, .. } => write!(f, "{}:{text}", self.field),
            TermMatcher::Fuzzy(fuzzy) => write!(f, "{}:{}~{}", self.field, fuzzy.word, fuzzy.edits),
        }
    }
}
