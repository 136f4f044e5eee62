//! Sets of terms given by a pattern, as automata that can walk a term dictionary.

mod automaton;
mod derivatives;
mod fuzzy;
mod regexp;
mod substrings;
mod syntax;
#[cfg(test)]
mod tests;

pub use automaton::Automaton;
pub(crate) use fuzzy::Fuzziness;
pub use fuzzy::{Fuzzy, FuzzyAutomaton};
pub(crate) use regexp::Operators;
pub(crate) use substrings::Substrings;
use syntax::Syntax;

use crate::limits::{DEFAULT_STATES, MAX_PATTERN_LENGTH, MAX_STATES};
use crate::{Error, Result};

/// A parsed wildcard, prefix or regular expression.
pub(crate) struct Pattern {
    syntax: Syntax,
    /// The pattern as a query string would spell it.
    pub text: String,
}

impl Pattern {
    pub fn regexp(text: &str, operators: &Operators, ignore_case: bool) -> Result<Self> {
        check_length(text)?;
        Ok(Self { syntax: regexp::parse(text, operators, ignore_case)?, text: format!("/{text}/") })
    }

    pub fn wildcard(text: &str, ignore_case: bool) -> Result<Self> {
        check_length(text)?;
        Ok(Self { syntax: Syntax::wildcard(text, ignore_case), text: text.into() })
    }

    pub fn prefix(text: &str, ignore_case: bool) -> Result<Self> {
        check_length(text)?;
        let mut items = Syntax::literal(text, ignore_case);
        items.push(Syntax::AnyString);
        Ok(Self { syntax: Syntax::Sequence(items), text: format!("{text}*") })
    }

    pub fn ignoring_case(text: &str) -> Result<Self> {
        check_length(text)?;
        Ok(Self { syntax: Syntax::Sequence(Syntax::literal(text, true)), text: text.into() })
    }

    pub fn automaton(&self, max_states: usize) -> Result<Automaton> {
        let max_states = max_states.min(MAX_STATES);
        let mut automaton =
            derivatives::determinize(&self.syntax, max_states).ok_or_else(|| {
                Error::Refused(format!(
                    "the pattern [{}] is too complex for an automaton of {max_states} states \
                 ([max_determinized_states]): simplify it",
                    self.text
                ))
            })?;
        automaton.required = self.substrings().signature();
        Ok(automaton)
    }

    /// The substrings that every matching value contains.
    pub fn substrings(&self) -> Substrings {
        Substrings::of(&self.syntax)
    }

    /// If the pattern matches exactly the values that contain one of a few strings, those strings.
    pub fn keywords(&self) -> Option<Vec<String>> {
        substrings::keywords(&self.syntax)
    }
}

fn check_length(text: &str) -> Result<()> {
    if text.len() > MAX_PATTERN_LENGTH {
        let length = text.len();
        return Err(Error::Refused(format!(
            "a pattern may have {MAX_PATTERN_LENGTH} bytes, and this one has {length}"
        )));
    }
    Ok(())
}

impl Automaton {
    /// Compiles a regular expression in Lucene's syntax, with all of its operators.
    pub fn regexp(text: &str) -> Result<Self> {
        Pattern::regexp(text, &Operators::default(), false)?.automaton(DEFAULT_STATES)
    }
}
