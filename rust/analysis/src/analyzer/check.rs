//! Trial runs, which refuse a text before an analyzer gives incomplete tokens for it.
//!
//! The other methods of an analyzer cannot fail: they run after a write is acknowledged.

use super::Analyzer;
use crate::char_filter::Rewritten;
use crate::error::{Error, Limit, Result};

impl Analyzer {
    /// Refuses a text that is past any limit.
    #[inline]
    pub fn check(&self, text: &str) -> Result<()> {
        self.check_size(text).and_then(|()| self.check_parts(text))
    }

    /// Refuses a text of which the parts would make too much: see [`crate::budget`].
    #[inline]
    pub fn check_size(&self, text: &str) -> Result<()> {
        let fits = || {
            !self.stream(text).is_full()
                && self.substrings().is_none_or(|chinese| chinese.inner_words_fit(text))
        };
        if text.len() <= self.safe_length && self.safe_length > 0 || fits() {
            return Ok(());
        }
        Err(Error::TooMuch { analyzer: self.name.clone(), bytes: text.len() })
    }

    /// Refuses a path that is too deep, and a text on which a pattern backtracks too much. Stored
    /// documents may hold either, so whatever analyses them again leaves this check out.
    #[inline]
    pub fn check_parts(&self, text: &str) -> Result<()> {
        if self.has_limits { self.try_parts(text) } else { Ok(()) }
    }

    /// What [`Self::normalize`] gives, unless one of its parts could not finish.
    pub fn try_normalize(&self, text: &str) -> Result<String> {
        if self.has_limits {
            self.normalizing_parts().check(text)?;
        }
        Ok(self.normalize(text))
    }

    fn normalizing_parts(&self) -> Self {
        let mut normalizer = self.clone();
        normalizer.tokenizer.part = crate::tokenizer::keyword();
        normalizer.char_filters.retain(|filter| filter.part.normalizes());
        normalizer.filters.retain(|filter| filter.part.normalizes());
        normalizer
    }

    fn try_parts(&self, text: &str) -> Result<()> {
        let refusal = |part: &str, limit: Limit| Error::Limit {
            analyzer: self.name.clone(),
            part: part.trim_start_matches("__anonymous__").into(),
            bytes: text.len(),
            limit,
        };
        let after = |count: usize| Rewritten::new(text, &self.char_filters[..count], self.limit);
        for (at, filter) in self.char_filters.iter().enumerate() {
            if let Some(pattern) = filter.part.pattern().filter(|pattern| pattern.has_limit) {
                let checked = pattern.check(after(at).text(), usize::MAX);
                checked.map_err(|limit| refusal(&filter.name, limit))?;
            }
        }
        if self.tokenizer.part.has_limit() {
            let checked = self.tokenizer.part.check(after(self.char_filters.len()).text());
            checked.map_err(|limit| refusal(&self.tokenizer.name, limit))?;
        }
        for (at, filter) in self.filters.iter().enumerate() {
            let limited = filter.part.pattern().filter(|(pattern, _)| pattern.has_limit);
            let Some((pattern, count)) = limited else { continue };
            let mut before = self.clone();
            before.filters.truncate(at);
            let inner = before.substrings().map(|chinese| chinese.inner_words(text));
            let inner = inner.into_iter().flatten().map(|(token, _)| token);
            for token in before.tokens(text).into_iter().chain(inner) {
                pattern.check(&token.text, count).map_err(|limit| refusal(&filter.name, limit))?;
            }
        }
        Ok(())
    }
}
