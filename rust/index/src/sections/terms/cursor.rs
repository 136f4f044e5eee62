//! Walking a term dictionary in order.

use shoal_base::cancel;

use super::{BLOCK_TERMS, Entries, Place, TermDictionary, TermInfo};
use crate::Result;

/// A place in a dictionary. It starts before the first term, and any seek may move it backwards.
/// `term`, `info` and `ordinal` describe the term that the last successful move stopped on.
pub struct TermCursor<'a> {
    dictionary: TermDictionary<'a>,
    entries: Entries<'a>,
    /// The ordinal of the term that `advance` reads next.
    next: u64,
    term: Vec<u8>,
    info: TermInfo,
}

impl<'a> TermCursor<'a> {
    pub(super) fn new(dictionary: TermDictionary<'a>) -> Self {
        let info = TermInfo { doc_freq: 0, place: Place::Inline(0) };
        Self { dictionary, entries: Entries::default(), next: 0, term: Vec::new(), info }
    }

    pub fn term(&self) -> &[u8] {
        &self.term
    }

    pub fn info(&self) -> TermInfo {
        self.info
    }

    pub fn ordinal(&self) -> u64 {
        self.next - 1
    }

    /// Moves to the next term, or returns false if there is none.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.next >= self.dictionary.len() {
            return Ok(false);
        }
        if self.next.is_multiple_of(BLOCK_TERMS) {
            cancel::check();
            self.entries = self.dictionary.block(self.next / BLOCK_TERMS)?;
        }
        let Some((shared, suffix, info)) = self.entries.next() else {
            return Err(self.dictionary.file.corrupt("a block of terms ends early"));
        };
        self.term.truncate(shared);
        self.term.extend_from_slice(suffix);
        (self.info, self.next) = (info, self.next + 1);
        Ok(true)
    }

    /// Moves to the first term at or above `target`, or returns false if there is none.
    pub fn seek(&mut self, target: &[u8]) -> Result<bool> {
        let block = self.dictionary.block_of(target)?;
        let on_the_way = self.next > block * BLOCK_TERMS && self.term.as_slice() < target;
        if !on_the_way {
            self.next = block * BLOCK_TERMS;
        }
        while self.advance()? {
            if self.term.as_slice() >= target {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves to the term with this ordinal, which must exist.
    pub fn seek_ordinal(&mut self, ordinal: u64) -> Result<()> {
        let first = ordinal / BLOCK_TERMS * BLOCK_TERMS;
        if !(first..=ordinal + 1).contains(&self.next) {
            self.next = first;
        }
        while self.next <= ordinal {
            if !self.advance()? {
                return Err(self
                    .dictionary
                    .file
                    .corrupt("a column names a term that is not there"));
            }
        }
        Ok(())
    }
}
