//! A range of numbers, and a list of numbers.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::sync::Arc;

use shoal_mapping::Encoding;

use crate::display::list;
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// Any value in `min..=max`, which are codes of the mapping's `encoding`.
#[derive(Clone, Debug, PartialEq)]
pub struct NumberRangeQuery {
    pub field: Field,
    pub encoding: Encoding,
    pub min: u64,
    pub max: u64,
}

impl LeafQuery for NumberRangeQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, self.encoding, self.min, self.max).hash(state);
    }

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for NumberRangeQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [min, max] = [self.min, self.max].map(|code| number(self.encoding, code));
        write!(f, "{}:[{min} TO {max}]", self.field)
    }
}

/// Any of `values`, which are sorted and distinct codes of the mapping's `encoding`.
#[derive(Clone, Debug, PartialEq)]
pub struct NumberSetQuery {
    pub field: Field,
    pub encoding: Encoding,
    pub values: Arc<[u64]>,
}

impl LeafQuery for NumberSetQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, self.encoding, &self.values).hash(state);
    }

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for NumberSetQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let numbers = self.values.iter().map(|&code| number(self.encoding, code));
        write!(f, "{}:{{{}}}", self.field, list(numbers, " "))
    }
}

/// The number that a code stands for, or `*` for the open end of a range.
fn number(encoding: Encoding, code: u64) -> String {
    match (encoding, code) {
        (Encoding::Signed | Encoding::Float, 0 | u64::MAX) => "*".into(),
        (Encoding::Float, _) => format!("{:?}", encoding.to_f64(code)),
        _ => encoding.to_whole(code).to_string(),
    }
}
