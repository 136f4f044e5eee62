//! What was asked, with field types resolved and text analysed, but no index statistics yet.

use std::ops::Bound;
use std::sync::Arc;

use shoal_mapping::Similarity;

/// The name of a field in a segment.
pub type Field = Arc<str>;

/// A query over the fields of a segment. Leaves other than `Term` and `Phrase` score 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    All,
    None,
    Term(TermQuery),
    Phrase(PhraseQuery),
    /// Any of `terms`.
    TermSet {
        field: Field,
        terms: Vec<Vec<u8>>,
    },
    /// Any term between the bounds, in byte order.
    TermRange {
        field: Field,
        lower: Bound<Vec<u8>>,
        upper: Bound<Vec<u8>>,
    },
    /// Any value in `min..=max`, in the mapping's order-preserving encoding.
    NumberRange {
        field: Field,
        min: u64,
        max: u64,
    },
    /// Any of `values`, which are encoded likewise, sorted and distinct.
    NumberSet {
        field: Field,
        values: Arc<[u64]>,
    },
    Exists {
        field: Field,
    },
    Ids(Vec<String>),
    Bool(BoolQuery),
    /// The best clause's score, plus `tie_breaker` times each other's.
    DisMax {
        clauses: Vec<Query>,
        tie_breaker: f32,
    },
    /// Scores 1 wherever the inner query matches.
    ConstantScore(Box<Query>),
    /// Multiplies the weight of every leaf below by a finite, non-negative factor.
    Boost(Box<Query>, f32),
}

/// One term, scored by its field's similarity.
#[derive(Clone, Debug, PartialEq)]
pub struct TermQuery {
    pub field: Field,
    pub term: Vec<u8>,
    pub similarity: Similarity,
}

/// Two or more terms at exact distances from each other.
#[derive(Clone, Debug, PartialEq)]
pub struct PhraseQuery {
    pub field: Field,
    /// Each term with its position in the phrase. Positions never decrease, and may leave gaps.
    pub terms: Vec<(u32, Vec<u8>)>,
    pub similarity: Similarity,
}

/// Scores the sum of its matching `must` and `should` clauses.
///
/// Without a `must` or `filter` clause at least one `should` clause has to match, whatever
/// `minimum_should_match` says; so a query of `must_not` clauses alone matches nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BoolQuery {
    pub must: Vec<Query>,
    pub should: Vec<Query>,
    pub filter: Vec<Query>,
    pub must_not: Vec<Query>,
    pub minimum_should_match: usize,
}
