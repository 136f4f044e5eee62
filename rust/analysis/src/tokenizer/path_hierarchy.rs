//! The `path_hierarchy` tokenizer: a path and each of its ancestors.

use super::{Sink, Tokenizer};
use crate::budget::BYTE;
use crate::error::{Limit, Result};
use crate::options::PartOptions;
use crate::token::TokenKind;

/// Every token repeats the path so far, so a deeper path is refused. In one that a log
/// already holds, the levels past these count as one.
const MAX_LEVELS: usize = 1024;

pub struct PathHierarchy {
    delimiter: char,
    replacement: String,
    skip: usize,
    /// Whether the root is at the end, as in a domain name.
    reverse: bool,
}

impl PathHierarchy {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let mut character = |key: &str, default: char| match options.string(key)? {
            None => Ok(default),
            Some(text) => (text.parse())
                .map_err(|_| options.invalid(format!("[{key}] is one character, not [{text}]"))),
        };
        let delimiter = character("delimiter", '/')?;
        let replacement = character("replacement", delimiter)?.to_string();
        // `buffer_size` is only a hint for allocation, in Elasticsearch too.
        options.optional_number("buffer_size", 0)?;
        let (skip, reverse) = (options.number("skip", 0, 0)?, options.flag("reverse", false)?);
        Ok(Self { delimiter, replacement, skip, reverse })
    }

    /// Where each level starts, and where the last one ends.
    fn cuts(&self, text: &str) -> Vec<usize> {
        // A delimiter belongs to the part after it, or in reverse to the part before it.
        let shift = if self.reverse { self.delimiter.len_utf8() } else { 0 };
        let mut cuts = vec![0];
        cuts.extend(text.match_indices(self.delimiter).map(|(at, _)| at + shift));
        cuts.push(text.len());
        cuts.dedup();
        cuts
    }
}

impl Tokenizer for PathHierarchy {
    fn growth(&self) -> f64 {
        (1 + 4 * MAX_LEVELS / BYTE) as f64
    }

    fn has_limit(&self) -> bool {
        true
    }

    fn check(&self, text: &str) -> Result<(), Limit> {
        if text.len() <= MAX_LEVELS {
            return Ok(());
        }
        let (found, most) = (self.cuts(text).len() - 1, MAX_LEVELS.saturating_add(self.skip));
        if found > most { Err(Limit::Levels { found, most }) } else { Ok(()) }
    }

    fn split(&self, text: &str, sink: &mut Sink) {
        let mut cuts = self.cuts(text);
        let extra = (cuts.len() - 1).saturating_sub(MAX_LEVELS + self.skip);
        let first_extra = if self.reverse { 1 } else { (cuts.len() - 1).saturating_sub(extra) };
        cuts.drain(first_extra..first_extra + extra);
        let last = cuts.len() - 1;
        for part in 0..last.saturating_sub(self.skip) {
            if sink.is_full() {
                return;
            }
            let span = match self.reverse {
                true => cuts[part]..cuts[last - self.skip],
                false => cuts[self.skip]..cuts[self.skip + part + 1],
            };
            let term = text[span.clone()].replace(self.delimiter, &self.replacement);
            sink.put(&term, span, TokenKind::Word, 0);
        }
    }
}
