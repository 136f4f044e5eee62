//! Queries that score as one term: a plain term, synonyms, a Chinese word and blended terms.

pub(super) mod blended;
mod scorer;
mod synonym;
mod weight;
pub(super) mod word;
mod word_scorer;

pub use scorer::{Norms, TermScorer};
pub(crate) use synonym::{AnyTerm, SynonymWeight};
pub use weight::TermWeight;
pub use word::WordWeight;
pub use word_scorer::{Occurrences, WordScorer};
