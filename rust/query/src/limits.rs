//! The limits on a query's size.

use shoal_base::memory;

use crate::Error;

/// The clauses that a query may have on any machine, and the part of the memory budget that allows
/// one more. That is several times what a clause takes, so that one query leaves room for others.
const LEAST_CLAUSES: usize = 1024;
const BUDGET_PER_CLAUSE: usize = 8 << 10;

/// The words of a phrase, and the terms that one word or pattern is expanded to. It is the same on
/// all machines, since it can decide what matches.
pub const MAX_TERMS: usize = 1024;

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

/// Leaf queries in all, counting each word of analysed text in each field.
pub(crate) fn max_clauses() -> usize {
    LEAST_CLAUSES.max(memory::limit() / BUDGET_PER_CLAUSE)
}

pub(crate) fn check_clauses(count: usize) -> Result<(), Error> {
    let limit = max_clauses();
    if count <= limit {
        return Ok(());
    }
    Err(Error::TooManyClauses(format!(
        "the query has too many clauses: a memory budget of {} MB allows {limit}, counting each \
         word in each field; a [terms] query counts as one",
        memory::limit() >> 20
    )))
}

pub fn too_many_terms() -> Error {
    Error::Refused(format!(
        "the query has too many clauses in one phrase, synonym or scored pattern: the limit is \
         {MAX_TERMS} terms"
    ))
}
