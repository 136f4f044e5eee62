//! A word of a field that also indexes the words inside its words.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

use shoal_mapping::Similarity;

use crate::display::terms;
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// Scores as one term whose frequency is a weighted count: a whole word counts 1, and each other
/// occurrence its own weight. It is as common as the commonest of its terms and parts.
#[derive(Clone, Debug, PartialEq)]
pub struct WordQuery {
    pub field: Field,
    /// The word and its synonyms, all distinct.
    pub terms: Vec<Vec<u8>>,
    /// Whether whole words match. If not, only `inner` does, and another query finds the whole
    /// words.
    pub finds_whole: bool,
    pub inner: Vec<InnerTerm>,
    pub similarity: Similarity,
}

/// A term that records occurrences of a word other than whole ones.
#[derive(Clone, Debug, PartialEq)]
pub struct InnerTerm {
    /// The segment field of inner words, or that of characters.
    pub field: Field,
    pub term: Vec<u8>,
    /// Whether the occurrences are parts of longer words, and not chance overlaps.
    pub is_part: bool,
    /// Whether the word's own field counts them too, so that they must be taken off there.
    pub is_repeated: bool,
}

impl InnerTerm {
    /// Two words found as parts still outscore one whole word.
    pub const PART: f32 = 0.5;
    /// Small enough that neither repeats nor a short text lift an overlap above a whole word.
    pub const CHANCE: f32 = 1.0 / 1024.0;

    pub fn weight(&self) -> f32 {
        if self.is_part { Self::PART } else { Self::CHANCE }
    }
}

impl LeafQuery for WordQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, &self.terms).hash(state);
        self.inner.iter().for_each(|inner| inner.term.hash(state));
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        each(Leaf::Word(self));
    }
}

impl Display for WordQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "Word({}:{})", self.field, terms(&self.terms))
    }
}
