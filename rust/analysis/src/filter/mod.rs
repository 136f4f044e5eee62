//! Token filters change, remove and add tokens.

mod ascii_folding;
mod case;
mod cjk;
mod flatten;
mod ngram;
mod porter;
mod shingle;
mod simple;
mod stemmer;
mod stop_lists;
mod synonym;
mod synonym_rules;
mod word_delimiter;
mod words;

use std::sync::Arc;

pub use flatten::flatten;

use crate::budget::weight;
use crate::error::Result;
use crate::grams::Grams;
use crate::options::PartOptions;
use crate::pattern::{Pattern, Replacement};
use crate::settings::Limits;
use crate::stream::Stream;
use crate::token::Token;
use crate::unicode::HAN;

/// A filter that sees one token at a time, and so needs no list of them.
pub trait TermFilter: Send + Sync {
    /// Changes `token` in place, or returns false to remove it and leave its position empty.
    fn keeps(&self, token: &mut Token) -> bool;

    /// Whether the filter also applies to normalizers and to the patterns of multi-term queries.
    fn normalizes(&self) -> bool {
        false
    }

    /// Whether the filter sets or heeds [`Token::keyword`].
    fn uses_keywords(&self) -> bool {
        false
    }

    fn is_plain_lowercase(&self) -> bool {
        false
    }

    /// Whether the filter may give `term` for a word that is spelled otherwise. Most filters change
    /// only alphabetic scripts.
    fn may_rewrite_to(&self, term: &str) -> bool {
        !term.chars().all(|c| HAN.contains(c))
    }

    /// The pattern that it runs over each token, and the most matches that it looks for.
    fn pattern(&self) -> Option<(&Pattern, usize)> {
        None
    }

    /// See [`crate::budget`].
    fn growth(&self) -> f64 {
        1.0
    }
}

/// A filter that adds tokens or looks at their neighbours.
pub trait StreamFilter: Send + Sync {
    /// Leaves the tokens in order of position. `source` is the text that their offsets refer to.
    /// One that adds tokens stops as soon as the stream is full.
    fn apply(&self, stream: &mut Stream, source: &str);

    /// The part of its work that applies to normalizers and multi-term queries.
    fn normalizer(&self) -> Option<&dyn TermFilter> {
        None
    }

    /// Whether the rules of a later synonym filter go through it.
    fn applies_to_synonym_rules(&self) -> bool {
        true
    }

    /// Whether the filter may add nodes that only some paths through the tokens pass.
    fn makes_graphs(&self) -> bool {
        false
    }

    /// Whether the filter may give `term` for a word that is spelled otherwise.
    fn may_rewrite_to(&self, term: &str) -> bool {
        self.normalizer().is_none_or(|filter| filter.may_rewrite_to(term))
    }

    /// The bytes of its synonym rules, which depend on the parts before it.
    fn synonyms_size(&self) -> usize {
        0
    }

    /// Whether the filter's options may change on a live index.
    fn is_updateable(&self) -> bool {
        false
    }

    /// See [`crate::budget`].
    fn growth(&self) -> f64 {
        1.0
    }
}

#[derive(Clone)]
pub enum Filter {
    Term(Arc<dyn TermFilter>),
    Stream(Arc<dyn StreamFilter>),
}

/// Runs a phrase of a synonym rule through the parts that come before the synonym filter.
pub type AnalyzePhrase<'a> = &'a dyn Fn(&str) -> Result<Vec<Token>>;

pub fn build(
    kind: &str,
    options: &mut PartOptions,
    limits: Limits,
    before: AnalyzePhrase,
) -> Result<Option<Filter>> {
    Ok(Some(match kind {
        "lowercase" => Filter::term(case::Lowercase::new(options)?),
        "uppercase" => Filter::term(case::Uppercase),
        "asciifolding" => match options.flag("preserve_original", false)? {
            true => Filter::stream(ascii_folding::FoldedAndOriginal),
            false => Filter::term(ascii_folding::AsciiFolding),
        },
        "cjk_width" => Filter::term(cjk::Width),
        "cjk_bigram" => Filter::stream(cjk::Bigrams::new(options)?),
        "stop" => words::stop(options)?,
        "keyword_marker" => Filter::term(words::KeywordMarker::new(options)?),
        "stemmer" => Filter::term(stemmer::Stemmer::by_language(options)?),
        "snowball" => Filter::term(stemmer::Stemmer::snowball(options)?),
        "porter_stem" => Filter::term(stemmer::Stemmer::Porter),
        "synonym" => Filter::stream(synonym::Synonyms::new(false, options, before)?),
        "synonym_graph" => Filter::stream(synonym::Synonyms::new(true, options, before)?),
        "ngram" | "edge_ngram" => {
            let grams = Grams::new(kind, options, limits)?;
            Filter::stream(ngram::NgramFilter::new(kind, grams, options)?)
        }
        "shingle" => Filter::stream(shingle::Shingles::new(options, limits)?),
        "word_delimiter_graph" => Filter::stream(word_delimiter::WordDelimiter::new(options)?),
        "length" => Filter::term(simple::Length::new(options)?),
        "trim" => Filter::term(simple::Trim),
        "truncate" => Filter::term(simple::Truncate(options.number("length", 1, 10)?)),
        "reverse" => Filter::term(simple::Reverse),
        "unique" => Filter::stream(simple::Unique {
            only_on_same_position: options.flag("only_on_same_position", false)?,
        }),
        "pattern_replace" => Filter::term(simple::PatternReplace {
            replacement: Replacement::new(options)?,
            count: if options.flag("all", true)? { usize::MAX } else { 1 },
        }),
        "flatten_graph" => Filter::stream(flatten::FlattenGraph),
        _ => return Ok(None),
    }))
}

impl Filter {
    fn term(filter: impl TermFilter + 'static) -> Self {
        Self::Term(Arc::new(filter))
    }

    fn stream(filter: impl StreamFilter + 'static) -> Self {
        Self::Stream(Arc::new(filter))
    }

    pub fn apply(&self, stream: &mut Stream, source: &str) {
        let Some(mut room) = stream.next_stage() else { return };
        match self {
            Self::Term(filter) => stream.tokens.retain_mut(|token| {
                let kept = room > 0 && filter.keeps(token);
                room = room.saturating_sub(if kept { weight(token) } else { 0 });
                kept
            }),
            Self::Stream(filter) => filter.apply(stream, source),
        }
    }

    pub fn growth(&self) -> f64 {
        match self {
            Self::Term(filter) => filter.growth(),
            Self::Stream(filter) => filter.growth(),
        }
    }

    /// Runs a term filter on one token. A stream filter leaves it as it is.
    pub fn keeps(&self, token: &mut Token) -> bool {
        match self {
            Self::Term(filter) => filter.keeps(token),
            Self::Stream(_) => true,
        }
    }

    fn normalizer(&self) -> Option<&dyn TermFilter> {
        match self {
            Self::Term(filter) => filter.normalizes().then_some(&**filter),
            Self::Stream(filter) => filter.normalizer(),
        }
    }

    pub fn normalizes(&self) -> bool {
        self.normalizer().is_some()
    }

    pub fn normalize(&self, token: &mut Token) {
        if let Some(filter) = self.normalizer() {
            filter.keeps(token);
        }
    }

    pub fn may_rewrite_to(&self, term: &str) -> bool {
        match self {
            Self::Term(filter) => filter.may_rewrite_to(term),
            Self::Stream(filter) => filter.may_rewrite_to(term),
        }
    }

    pub fn pattern(&self) -> Option<(&Pattern, usize)> {
        match self {
            Self::Term(filter) => filter.pattern(),
            Self::Stream(_) => None,
        }
    }

    pub fn uses_keywords(&self) -> bool {
        matches!(self, Self::Term(filter) if filter.uses_keywords())
    }

    pub fn is_plain_lowercase(&self) -> bool {
        matches!(self, Self::Term(filter) if filter.is_plain_lowercase())
    }

    pub fn applies_to_synonym_rules(&self) -> bool {
        !matches!(self, Self::Stream(filter) if !filter.applies_to_synonym_rules())
    }

    pub fn synonyms_size(&self) -> usize {
        match self {
            Self::Term(_) => 0,
            Self::Stream(filter) => filter.synonyms_size(),
        }
    }

    pub fn makes_graphs(&self) -> bool {
        matches!(self, Self::Stream(filter) if filter.makes_graphs())
    }

    pub fn is_updateable(&self) -> bool {
        matches!(self, Self::Stream(filter) if filter.is_updateable())
    }
}
