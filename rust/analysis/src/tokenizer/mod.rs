//! Tokenizers split a text into tokens.

pub mod chinese;
mod ngram;
mod path_hierarchy;
mod pattern;
mod runs;
mod standard;
mod word_break;

use std::ops::Range;
use std::sync::Arc;

pub use standard::Standard;

use crate::budget::TOKEN;
use crate::error::{Limit, Result};
use crate::grams::Grams;
use crate::options::PartOptions;
use crate::settings::Limits;
use crate::token::{Token, TokenKind};
use chinese::Chinese;
use runs::Runs;

pub trait Tokenizer: Send + Sync {
    /// Gives `sink` the tokens of `text`. Neither their starts nor their positions decrease.
    fn split(&self, text: &str, sink: &mut Sink);

    /// Folds a term as this tokenizer folds its tokens.
    fn normalize(&self, _term: &mut String) {}

    /// Whether the tokenizer's options may change on a live index.
    fn is_updateable(&self) -> bool {
        false
    }

    fn as_standard(&self) -> Option<Standard> {
        None
    }

    /// See [`crate::Analyzer::substrings`].
    fn with_substrings(&self) -> Option<&Chinese> {
        None
    }

    /// Whether [`Self::check`] can fail.
    fn has_limit(&self) -> bool {
        false
    }

    /// The limit that would leave the tokens of `text` incomplete.
    fn check(&self, _text: &str) -> Result<(), Limit> {
        Ok(())
    }

    /// See [`crate::budget`].
    fn growth(&self) -> f64 {
        1.0
    }
}

pub fn build(
    kind: &str,
    options: &mut PartOptions,
    limits: Limits,
) -> Result<Option<Arc<dyn Tokenizer>>> {
    Ok(Some(match kind {
        "standard" => Arc::new(Standard::new(max_token_length(options)?)),
        "whitespace" => Arc::new(Runs::between_spaces(max_token_length(options)?)),
        "letter" => Arc::new(Runs::of_letters(false)),
        "lowercase" => Arc::new(Runs::of_letters(true)),
        "keyword" => {
            // `buffer_size` is only a hint for allocation, in Elasticsearch too.
            options.optional_number("buffer_size", 1)?;
            Arc::new(Keyword)
        }
        "pattern" => Arc::new(pattern::PatternTokenizer::new(options)?),
        "ngram" | "edge_ngram" => {
            Arc::new(ngram::NgramTokenizer::new(Grams::new(kind, options, limits)?, options)?)
        }
        "path_hierarchy" | "PathHierarchy" => {
            Arc::new(path_hierarchy::PathHierarchy::new(options)?)
        }
        "jieba" | "ik_smart" => Arc::new(chinese::build(false, options)?),
        "jieba_search" | "ik_max_word" => Arc::new(chinese::build(true, options)?),
        _ => return Ok(None),
    }))
}

pub fn keyword() -> Arc<dyn Tokenizer> {
    Arc::new(Keyword)
}

pub fn whitespace() -> Arc<dyn Tokenizer> {
    Arc::new(Runs::between_spaces(DEFAULT_MAX_TOKEN_LENGTH))
}

pub const DEFAULT_MAX_TOKEN_LENGTH: usize = 255;

fn max_token_length(options: &mut PartOptions) -> Result<usize> {
    match options.number("max_token_length", 1, DEFAULT_MAX_TOKEN_LENGTH)? {
        length @ ..=0x10_0000 => Ok(length),
        _ => Err(options.invalid("[max_token_length] is at most 1048576")),
    }
}

struct Keyword;

impl Tokenizer for Keyword {
    fn split(&self, text: &str, sink: &mut Sink) {
        sink.push(0..text.len(), TokenKind::Word);
    }
}

/// Numbers a tokenizer's tokens and passes them on, all in one buffer.
pub struct Sink<'a> {
    text: &'a str,
    token: Token,
    positions: u32,
    room: usize,
    visit: &'a mut dyn FnMut(&mut Token),
}

impl<'a> Sink<'a> {
    pub fn new(text: &'a str, visit: &'a mut dyn FnMut(&mut Token), room: usize) -> Self {
        Self { text, token: Token::default(), positions: 0, room, visit }
    }

    pub fn positions(&self) -> u32 {
        self.positions
    }

    /// Whether the sink has reached its limit, and takes no more tokens.
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    /// A span of the text, at the next position.
    pub fn push(&mut self, span: Range<usize>, kind: TokenKind) {
        self.put(&self.text[span.clone()], span, kind, self.positions);
    }

    /// Adds a token with any term at any position.
    pub fn put(&mut self, term: &str, span: Range<usize>, kind: TokenKind, position: u32) {
        if self.is_full() {
            return;
        }
        self.room = self.room.saturating_sub(TOKEN + term.len());
        let token = &mut self.token;
        token.text.clear();
        token.text.push_str(term);
        (token.start, token.end) = (span.start, span.end);
        (token.position, token.position_length) = (position, 1);
        (token.kind, token.keyword) = (kind, false);
        self.positions = position + 1;
        (self.visit)(token);
    }
}
