//! Turns text into terms: character filters, then a tokenizer, then token filters.
//!
//! [`Analyzers`] reads an index's settings and hands out each [`Analyzer`] by name.

mod analyzer;
mod analyzers;
mod budget;
mod built_in;
mod char_filter;
mod error;
mod filter;
mod grams;
mod options;
mod parts;
mod pattern;
mod request;
mod token;
mod tokenizer;
mod unicode;

pub use analyzer::Analyzer;
pub use analyzers::Analyzers;
pub use error::{Error, Result};
pub use pattern::{MAX_REGEX_BYTES, MAX_REGEXES};
pub use token::{Token, TokenKind};
