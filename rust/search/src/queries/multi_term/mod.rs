//! Queries that stand for many terms of one field: sets, ranges, patterns and fuzzy words.

mod costs;
pub(super) mod expansion;
mod numbers;
mod pattern;
mod term_sets;

pub(crate) use numbers::may_have_range;
pub(crate) use pattern::PatternMatcher;
pub(crate) use term_sets::TermSet;
