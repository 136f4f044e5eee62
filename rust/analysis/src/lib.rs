//! Turns text into terms: character filters, then a tokenizer, then token filters.
//!
//! [`Analyzers`] reads an index's settings and hands out each [`Analyzer`] by name.
//!
//! Imports point down: from `analyzers` and `parts`, which build analyzers, to `analyzer`, which runs
//! one, to `char_filter`, `tokenizer` and `filter`. `tests/test_rust_modules.py` refuses a circle.

mod analyzer;
mod analyzers;
mod budget;
mod built;
mod built_in;
mod char_filter;
mod error;
mod filter;
mod grams;
mod named;
mod options;
mod parts;
mod pattern;
mod regex;
mod request;
mod settings;
mod stream;
mod token;
mod tokenizer;
mod unicode;

pub use analyzer::{Analyzer, Substrings};
pub use analyzers::Analyzers;
pub use error::{Error, Result};
pub use pattern::{MAX_REGEX_BYTES, MAX_REGEXES};
pub use regex::{Regex, RegexError, Template};
pub use token::{Token, TokenKind};
pub use tokenizer::chinese::{Place, SEPARATOR};
