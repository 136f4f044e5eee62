//! The query languages, parsed against a mapping.

mod query;

pub use query::{BoolQuery, Field, PhraseQuery, Query, TermQuery};
