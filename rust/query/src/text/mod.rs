//! Turns text into a query by analysing it, for one field or several.

mod chinese;
mod fields;
mod graph;
mod multi_field;
mod words;

use std::sync::Arc;

use shoal_analysis::Analyzer;
use shoal_base::Options;

pub(crate) use self::fields::{Boosted, Fields};
pub(crate) use self::multi_field::{MultiMode, best_of};
use crate::field::FuzzyOptions;
use crate::minimum_should_match::MinimumShouldMatch;
use crate::pattern::Fuzziness;
use crate::{Error, Parser, Query, Result};

/// How the words of a text are looked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    Words,
    /// The last word is a prefix, here and in `PhrasePrefix`.
    WordsPrefix,
    Phrase,
    PhrasePrefix,
}

impl Mode {
    pub fn is_phrase(self) -> bool {
        matches!(self, Self::Phrase | Self::PhrasePrefix)
    }
}

#[derive(Clone, Default)]
pub(crate) struct TextOptions {
    /// An analyzer that replaces the field's own.
    pub analyzer: Option<Arc<Analyzer>>,
    /// Whether the operator is `and`.
    pub all_words: bool,
    pub minimum: Option<MinimumShouldMatch>,
    pub slop: u32,
    pub fuzziness: Option<Fuzziness>,
    pub fuzzy: FuzzyOptions,
    /// Whether a synonym of several words has to be found as a phrase.
    pub synonym_phrases: bool,
    pub lenient: bool,
    /// The query for a text without words. A query string drops such a clause.
    pub zero_terms: Option<Query>,
    pub tie_breaker: Option<f32>,
}

impl TextOptions {
    pub const OPERATORS: &[(&str, bool)] = &[("or", false), ("and", true)];

    /// Under `lenient`, turns the error of a field that cannot take the query into no matches.
    pub fn apply_lenient(&self, query: Result<Query>) -> Result<Query> {
        match query {
            Err(Error::Unsuitable(_) | Error::Date(_)) if self.lenient => Ok(Query::None),
            other => other,
        }
    }
}

impl Parser<'_> {
    pub(crate) fn analyzer_option(
        &self,
        options: &mut Options,
        option: &str,
    ) -> Result<Option<Arc<Analyzer>>> {
        let owner = options.owner;
        options.parsed(option, |name| {
            let analyzer = self.context.mapping.analyzers().get(name);
            analyzer.ok_or_else(|| {
                Error::Refused(format!(
                    "[{option}] of [{owner}] names [{name}], which the index does not define"
                ))
            })
        })
    }
}
