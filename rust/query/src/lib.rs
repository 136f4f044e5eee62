//! The query languages, parsed against a mapping.
//!
//! `dsl` reads the JSON and `query_string` the two string syntaxes. Both build on `text`, for
//! what is analysed, and on `field`, for what is not. The result is a simplified [`Query`].

mod display;
mod dsl;
mod error;
pub mod expression;
mod field;
mod fingerprint;
pub mod function;
pub mod geo;
mod limits;
mod minimum_should_match;
mod parser;
pub mod pattern;
mod query;
mod query_string;
mod settings;
mod simplify;
mod text;
mod visit;

pub use dsl::options::{Options, one_or_many, scalar_text};
pub use error::{Error, Result};
pub use fingerprint::Fingerprint;
pub use limits::{MAX_CLAUSES, too_many_clauses};
pub use parser::{Context, InnerHits, Parser, parse};
pub use query::{
    Blend, BlendedQuery, BoolQuery, Candidates, ExpansionQuery, Field, MultiPhraseQuery,
    NestedQuery, NestedScore, PatternQuery, PhraseQuery, Query, Rewrite, Slot, SynonymQuery,
    TermMatcher, TermQuery,
};
pub use settings::Settings;
pub use visit::{Leaf, Role, TermTest};
