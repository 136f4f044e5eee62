//! Looking up one term, by its bytes or by its ordinal.

use fst::raw::Fst;
use shoal_base::cancel;

use super::{BLOCK_TERMS, Place, TABLE_ENTRY, TermCursor, TermInfo, TermsLayout, common_prefix};
use crate::encoding::{u32_at, u64_at, varint};
use crate::file::{File, Span};
use crate::{DocId, Result};

/// The sorted terms of one field.
#[derive(Clone, Copy)]
pub struct TermDictionary<'a> {
    pub(super) file: &'a File,
    pub(super) layout: &'a TermsLayout,
    count: u64,
}

/// The entries of a block that are still to be read.
#[derive(Clone, Default)]
pub(super) struct Entries<'a> {
    bytes: &'a [u8],
    postings_start: u64,
}

impl<'a> Entries<'a> {
    pub(super) fn of(mut block: &'a [u8]) -> Self {
        let postings_start = varint::read(&mut block);
        Self { bytes: block, postings_start }
    }

    pub(super) fn find(mut self, term: &[u8]) -> Option<TermInfo> {
        // Each entry so far is below `term`, and the last shares `matched` bytes with it.
        let mut matched = 0;
        while let Some((shared, suffix, info)) = self.next() {
            if shared < matched {
                break;
            }
            if shared == matched {
                let rest = &term[matched..];
                let common = common_prefix(suffix, rest);
                match suffix.get(common).cmp(&rest.get(common)) {
                    std::cmp::Ordering::Less => matched += common,
                    std::cmp::Ordering::Equal => return Some(info),
                    std::cmp::Ordering::Greater => break,
                }
            }
        }
        None
    }

    /// The next term, as the length that it shares with the last one and the rest, and its info.
    #[inline]
    pub(super) fn next(&mut self) -> Option<(usize, &'a [u8], TermInfo)> {
        if self.bytes.is_empty() {
            return None;
        }
        let shared = varint::read(&mut self.bytes) as usize;
        let length = varint::read(&mut self.bytes) as usize;
        let suffix;
        (suffix, self.bytes) = self.bytes.split_at(length);
        let code = varint::read(&mut self.bytes);
        let info = if code & 1 == 1 {
            TermInfo { doc_freq: 1, place: Place::Inline((code >> 1) as DocId) }
        } else {
            let span = Span(self.postings_start, varint::read(&mut self.bytes));
            self.postings_start += span.1;
            TermInfo { doc_freq: (code >> 1) as u32, place: Place::File(span) }
        };
        Some((shared, suffix, info))
    }
}

impl<'a> TermDictionary<'a> {
    pub(crate) fn new(file: &'a File, layout: &'a TermsLayout) -> Self {
        Self { file, layout, count: layout.count }
    }

    /// The dictionary as its cursors would see it with only its first `count` terms.
    pub(crate) fn first(self, count: u64) -> Self {
        Self { count, ..self }
    }

    /// The number of terms. Ordinals count from 0 up to it.
    pub fn len(&self) -> u64 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Looks a term up, without allocating.
    pub fn get(&self, term: &[u8]) -> Result<Option<TermInfo>> {
        cancel::check();
        if self.is_empty() {
            return Ok(None);
        }
        Ok(self.block(self.block_of(term)?)?.find(term))
    }

    /// The term with this ordinal. For many, use [`TermCursor::seek_ordinal`] in increasing order.
    pub fn term(&self, ordinal: u64) -> Result<Vec<u8>> {
        let mut cursor = self.cursor();
        cursor.seek_ordinal(ordinal)?;
        Ok(cursor.term().to_vec())
    }

    /// A cursor before the first term.
    pub fn cursor(&self) -> TermCursor<'a> {
        TermCursor::new(*self)
    }

    pub(super) fn block(&self, block: u64) -> Result<Entries<'a>> {
        self.block_at(self.table_entry(block)?).map(Entries::of)
    }

    pub(super) fn table_entry(&self, block: u64) -> Result<&'a [u8]> {
        let at = self.layout.table.0 + block * TABLE_ENTRY as u64;
        self.file.read(Span(at, TABLE_ENTRY as u64))
    }

    pub(super) fn block_at(&self, table_entry: &[u8]) -> Result<&'a [u8]> {
        self.file.read(Span(u64_at(table_entry, 0), u32_at(table_entry, 8).into()))
    }

    /// The one block that could hold `term`: the one before the first separator above it.
    pub(super) fn block_of(&self, term: &[u8]) -> Result<u64> {
        let Some(index) = self.layout.index else { return Ok(0) };
        let index = Fst::new(self.file.read(index)?)
            .map_err(|_| self.file.corrupt("a term index cannot be read"))?;
        // Outputs grow with the keys, so the sum along a path is that of the least key under it.
        let mut above = self.len().div_ceil(BLOCK_TERMS);
        let (mut node, mut sum) = (index.root(), 0);
        for &byte in term {
            let (mut low, mut high) = (0, node.len());
            while low < high {
                let middle = low.midpoint(high);
                if node.transition(middle).inp <= byte { low = middle + 1 } else { high = middle }
            }
            if low < node.len() {
                above = sum + node.transition(low).out.value();
            }
            match low.checked_sub(1).map(|at| node.transition(at)) {
                Some(step) if step.inp == byte => {
                    (node, sum) = (index.node(step.addr), sum + step.out.value());
                }
                _ => return Ok(above - 1),
            }
        }
        if !node.is_empty() {
            above = sum + node.transition(0).out.value();
        }
        Ok(above - 1)
    }
}
