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
    blocks_read: u64,
}

impl<'a> TermCursor<'a> {
    pub(super) fn new(dictionary: TermDictionary<'a>) -> Self {
        let info = TermInfo { doc_freq: 0, place: Place::Inline(0) };
        let (entries, term) = Default::default();
        Self { dictionary, entries, next: 0, term, info, blocks_read: 0 }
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
            self.blocks_read += 1;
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

    pub(super) fn blocks_read(&self) -> u64 {
        self.blocks_read
    }

    /// Moves to the next term of the block that differs from this one within its first `length`
    /// bytes. If there is none, it stays where it is and returns false.
    #[inline]
    pub(super) fn skip_in_block(&mut self, length: usize) -> bool {
        let (mut entries, mut next) = (self.entries.clone(), self.next);
        while next < self.dictionary.len()
            && let Some((shared, suffix, info)) = entries.next()
        {
            next += 1;
            if shared < length {
                self.term.truncate(shared);
                self.term.extend_from_slice(suffix);
                (self.entries, self.next, self.info) = (entries, next, info);
                return true;
            }
        }
        false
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
