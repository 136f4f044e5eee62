//! The fixed limits on a query's size.

use crate::Error;

/// Leaf queries in all, counting each word of analysed text in each field.
pub const MAX_CLAUSES: usize = 1024;

/// Compound queries inside each other.
pub(crate) const MAX_DEPTH: usize = 30;

/// Groups inside each other, in a query string or a regular expression.
pub(crate) const MAX_GROUP_DEPTH: usize = 64;

/// States of a pattern's automaton, unless `max_determinized_states` says otherwise.
pub(crate) const DEFAULT_STATES: usize = 10_000;

/// The most that `max_determinized_states` can allow.
pub(crate) const MAX_STATES: usize = 100_000;

/// Bytes in a pattern: those of the longest term.
pub(crate) const MAX_PATTERN_LENGTH: usize = 32_766;

/// Characters in the word of a fuzzy query.
pub(crate) const MAX_FUZZY_LENGTH: usize = 255;

pub fn too_many_clauses() -> Error {
    Error::Refused(format!(
        "the query has too many clauses: the limit is {MAX_CLAUSES}, counting each word in each \
         field; a [terms] query counts as one"
    ))
}
