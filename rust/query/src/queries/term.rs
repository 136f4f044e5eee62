//! Queries that score as one term: a plain term, synonyms and blended terms.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

use shoal_mapping::Similarity;

use crate::display::{Bytes, list};
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf, Query};

/// One term, scored by its field's similarity.
#[derive(Clone, Debug, PartialEq)]
pub struct TermQuery {
    pub field: Field,
    pub term: Vec<u8>,
    pub similarity: Similarity,
}

impl LeafQuery for TermQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, &self.term).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        each(Leaf::Term { field: &self.field, term: &self.term });
    }
}

impl Display for TermQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.field, Bytes(&self.term))
    }
}

/// Distinct terms that score as one: their frequencies add up, and they are as common as the
/// commonest.
#[derive(Clone, Debug, PartialEq)]
pub struct SynonymQuery {
    pub field: Field,
    pub terms: Vec<Vec<u8>>,
    pub similarity: Similarity,
}

impl LeafQuery for SynonymQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, &self.terms).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        self.terms.iter().for_each(|term| each(Leaf::Term { field: &self.field, term }));
    }
}

impl Display for SynonymQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let terms = self.terms.iter().map(|term| format!("{}:{}", self.field, Bytes(term)));
        write!(f, "Synonym({})", list(terms, " "))
    }
}

/// Boosted terms whose document frequencies are evened out, so that none wins by being rare.
#[derive(Clone, Debug, PartialEq)]
pub struct BlendedQuery {
    pub terms: Vec<(TermQuery, f32)>,
    pub blend: Blend,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blend {
    /// Each term is as common as the commonest, and their scores add up.
    Spellings,
    /// One word in several fields, with a slight bias to the fields where it is most common.
    /// Scores combine as in `DisMax`.
    Fields { tie_breaker: f32 },
}

impl LeafQuery for BlendedQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.terms.iter().for_each(|(query, _)| query.term.hash(state));
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        self.terms.iter().for_each(|(query, _)| query.visit_terms(each));
    }
}

impl Display for BlendedQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let terms =
            self.terms.iter().map(|(term, boost)| Query::Term(term.clone()).boosted(*boost));
        write!(f, "Blended({})", list(terms, " "))
    }
}
