//! Queries that select documents without reading a term: all, none, by id and by having a field.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

use crate::display::list;
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// The behaviour of `Query::All`, which holds no value.
pub(crate) struct MatchAll;

impl LeafQuery for MatchAll {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, _state: &mut Fingerprinter) {}

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for MatchAll {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("*:*")
    }
}

/// The behaviour of `Query::None`, which holds no value.
pub(crate) struct MatchNone;

impl LeafQuery for MatchNone {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, _state: &mut Fingerprinter) {}

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for MatchNone {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("MatchNoDocsQuery")
    }
}

/// The rows that have any value in a field.
#[derive(Clone, Debug, PartialEq)]
pub struct ExistsQuery {
    pub field: Field,
}

impl LeafQuery for ExistsQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.field.hash(state);
    }

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for ExistsQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "_exists_:{}", self.field)
    }
}

/// The documents that have one of these ids.
#[derive(Clone, Debug, PartialEq)]
pub struct IdsQuery {
    pub ids: Vec<String>,
}

impl LeafQuery for IdsQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.ids.hash(state);
    }

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for IdsQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "_id:({})", list(&self.ids, " "))
    }
}
