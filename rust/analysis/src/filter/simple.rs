//! Filters of a few lines: `length`, `trim`, `truncate`, `reverse`, `unique` and `pattern_replace`.

use foldhash::HashSet;

use super::{StreamFilter, TermFilter};
use crate::budget::BUDGET;
use crate::error::Result;
use crate::options::PartOptions;
use crate::pattern::{Pattern, Replacement};
use crate::stream::Stream;
use crate::token::Token;
use crate::unicode::{is_space, utf16_len, utf16_prefix};

pub struct Length(std::ops::RangeInclusive<usize>);

impl Length {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let min = options.number("min", 0, 0)?;
        Ok(Self(min..=options.number("max", min, usize::MAX)?))
    }
}

impl TermFilter for Length {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn keeps(&self, token: &mut Token) -> bool {
        self.0.contains(&utf16_len(&token.text))
    }
}

pub struct Trim;

impl TermFilter for Trim {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn keeps(&self, token: &mut Token) -> bool {
        let trimmed = token.text.trim_matches(is_space);
        if trimmed.len() < token.text.len() {
            token.text = trimmed.to_owned();
        }
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}

pub struct Truncate(pub usize);

impl TermFilter for Truncate {
    fn may_rewrite_to(&self, _: &str) -> bool {
        true
    }

    fn keeps(&self, token: &mut Token) -> bool {
        if !token.keyword {
            token.text.truncate(utf16_prefix(&token.text, self.0).len());
        }
        true
    }
}

pub struct Reverse;

impl TermFilter for Reverse {
    fn may_rewrite_to(&self, _: &str) -> bool {
        true
    }

    fn keeps(&self, token: &mut Token) -> bool {
        token.text = token.text.chars().rev().collect();
        true
    }
}

pub struct Unique {
    pub only_on_same_position: bool,
}

impl StreamFilter for Unique {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn apply(&self, stream: &mut Stream, _: &str) {
        let mut seen = HashSet::default();
        stream.tokens.retain(|token| {
            seen.insert((self.only_on_same_position.then_some(token.position), token.text.clone()))
        });
    }
}

pub struct PatternReplace {
    pub replacement: Replacement,
    /// The most matches to replace.
    pub count: usize,
}

impl TermFilter for PatternReplace {
    fn may_rewrite_to(&self, _: &str) -> bool {
        true
    }

    fn growth(&self) -> f64 {
        self.replacement.growth
    }

    fn pattern(&self) -> Option<(&Pattern, usize)> {
        Some((&self.replacement.pattern, self.count))
    }

    fn keeps(&self, token: &mut Token) -> bool {
        let (mut replaced, mut copied) = (String::new(), 0);
        for found in self.replacement.pattern.matches(&token.text).take(self.count) {
            let Some(whole) = found.get(0) else { continue };
            replaced.push_str(&token.text[copied..whole.start()]);
            self.replacement.expand(&found, &mut replaced);
            copied = whole.end();
            if replaced.len() > BUDGET {
                break;
            }
        }
        token.text.replace_range(..copied, &replaced);
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}
