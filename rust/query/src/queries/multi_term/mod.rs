//! Queries that stand for many terms of one field: sets, ranges, patterns and fuzzy words.

mod expansion;
mod numbers;
mod pattern;
mod term_sets;

pub use expansion::{ExpansionQuery, Rewrite, TermMatcher};
pub use numbers::{NumberRangeQuery, NumberSetQuery};
pub use pattern::{Candidates, PatternQuery};
pub use term_sets::{TermRangeQuery, TermSetQuery};
