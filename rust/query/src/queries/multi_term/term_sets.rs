//! A list of terms, and a range of terms.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::ops::{Bound, RangeBounds};

use crate::display::{Bytes, terms};
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// Any of `terms`.
#[derive(Clone, Debug, PartialEq)]
pub struct TermSetQuery {
    pub field: Field,
    pub terms: Vec<Vec<u8>>,
}

impl LeafQuery for TermSetQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        state.add_size(size_of_val(&self.terms[..]));
        (&self.field, &self.terms).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        self.terms.iter().for_each(|term| each(Leaf::Term { field: &self.field, term }));
    }
}

impl Display for TermSetQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:({})", self.field, terms(&self.terms))
    }
}

/// Any term between the bounds, in byte order.
#[derive(Clone, Debug, PartialEq)]
pub struct TermRangeQuery {
    pub field: Field,
    pub lower: Bound<Vec<u8>>,
    pub upper: Bound<Vec<u8>>,
}

impl LeafQuery for TermRangeQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, &self.lower, &self.upper).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        let (lower, upper) = (self.lower.clone(), self.upper.clone());
        each(Leaf::matcher(&self.field, move |term| {
            let bounds = (lower.as_ref().map(Vec::as_slice), upper.as_ref().map(Vec::as_slice));
            RangeBounds::<[u8]>::contains(&bounds, term)
        }));
    }
}

impl Display for TermRangeQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { field, lower, upper } = self;
        let end = |bound: &Bound<Vec<u8>>, including, excluding| match bound {
            Bound::Included(term) => (Bytes(term).to_string(), including),
            Bound::Excluded(term) => (Bytes(term).to_string(), excluding),
            Bound::Unbounded => ("*".into(), including),
        };
        let ((from, open), (to, close)) = (end(lower, '[', '{'), end(upper, ']', '}'));
        match (lower, upper) {
            (Bound::Included(prefix), Bound::Excluded(past))
                if past.strip_suffix(&[0xff]) == Some(prefix) =>
            {
                write!(f, "{field}:{from}*")
            }
            _ => write!(f, "{field}:{open}{from} TO {to}{close}"),
        }
    }
}
