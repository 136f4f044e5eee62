//! What was asked, with field types resolved and text analysed, but no index statistics yet.

use std::ops::Bound;
use std::sync::Arc;

use shoal_mapping::Similarity;

use crate::expression::ExpressionQuery;
use crate::function::FunctionScore;
use crate::geo::Shape;
use crate::pattern::{Automaton, Fuzzy};

/// The name of a field in a segment.
pub type Field = Arc<str>;

/// A query over the fields of a segment. Leaves that carry no similarity score 1.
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
    Pattern(Box<PatternQuery>),
    Expansion(Box<ExpansionQuery>),
    Synonym(SynonymQuery),
    Blended(BlendedQuery),
    MultiPhrase(Box<MultiPhraseQuery>),
    FunctionScore(Box<FunctionScore>),
    Nested(Box<NestedQuery>),
    /// Any point inside `shape`.
    Geo {
        field: Field,
        shape: Shape,
    },
    Expression(Box<ExpressionQuery>),
    /// A filter whose matches are worth keeping between searches. Scores 1.
    Cached(Arc<Query>),
}

impl Query {
    #[must_use]
    pub fn boosted(self, boost: f32) -> Self {
        if boost == 1.0 { self } else { Self::Boost(Box::new(self), boost) }
    }

    /// Any of `clauses`, scored by their sum.
    pub fn any(clauses: Vec<Query>) -> Self {
        Self::Bool(BoolQuery { should: clauses, ..BoolQuery::default() })
    }

    /// All of `clauses`, scored by their sum.
    pub fn all(clauses: Vec<Query>) -> Self {
        Self::Bool(BoolQuery { must: clauses, ..BoolQuery::default() })
    }

    /// This query, on the documents that match `filter`.
    #[must_use]
    pub fn filtered(self, filter: Query) -> Self {
        Self::Bool(BoolQuery { must: vec![self], filter: vec![filter], ..BoolQuery::default() })
    }

    /// Moves the query out, and leaves `None`.
    #[must_use]
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::None)
    }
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
    /// All, for a score of 1.
    Constant,
    /// All, each scored as a term.
    Scoring,
    /// The top terms, each scored as a term.
    Top(usize),
    /// The top terms, each scored by its closeness alone.
    TopBoost(usize),
    /// The top terms, blended as `Blend::Spellings`.
    TopBlended(usize),
}

/// Distinct terms that score as one: their frequencies add up, and they are as common as the
/// commonest.
#[derive(Clone, Debug, PartialEq)]
pub struct SynonymQuery {
    pub field: Field,
    pub terms: Vec<Vec<u8>>,
    pub similarity: Similarity,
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

/// A phrase with slop, with a choice of terms at a position, or with several wordings.
#[derive(Clone, Debug, PartialEq)]
pub struct MultiPhraseQuery {
    pub field: Field,
    /// The occurrences of all wordings add up. None is empty.
    pub wordings: Vec<Vec<Slot>>,
    pub slop: u32,
    /// If set, the terms that end a wording are prefixes, to be replaced by this many at most.
    pub max_expansions: Option<usize>,
    pub similarity: Similarity,
}

/// A position in a phrase, and the terms that may stand there.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub position: u32,
    pub terms: Vec<Vec<u8>>,
}

/// The parents of the nested rows that match `query`.
#[derive(Clone, Debug, PartialEq)]
pub struct NestedQuery {
    pub path: String,
    /// The path of the parent rows, unless they are the documents themselves.
    pub parent_path: Option<String>,
    /// Matches rows of `path` only.
    pub query: Query,
    pub score: NestedScore,
}

/// How the scores of the matching rows make their parent's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NestedScore {
    Avg,
    Max,
    Min,
    Sum,
    /// Always 0.
    None,
}
