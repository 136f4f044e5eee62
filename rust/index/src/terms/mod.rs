//! The term dictionary: a field's terms in byte order, each with its ordinal and its postings.
//!
//! ```text
//! block = postings_start:varint entry*             32 terms, whose postings lie end to end
//! entry = shared:varint suffix_length:varint suffix info
//! info  = (doc << 1 | 1):varint                    the only document, if there are no frequencies
//!       | (doc_freq << 1):varint postings_length:varint
//! table = (start:u64 length:u32)*                  one a block
//! index = an FST from separators to block numbers
//! ```
//!
//! After `sea`, the term `seal` is stored as `03 01 6C`. A block's separator is the shortest prefix
//! of its first term that is above the term before it. The FST so holds one short key in 32, which
//! makes it small and quick to build, while the blocks give terms by ordinal, which it could not.

mod cursor;
mod intersect;
mod lookup;
mod writer;

pub use cursor::TermCursor;
use fst::raw::Fst;
pub use lookup::look_up;
use serde::{Deserialize, Serialize};
pub(crate) use writer::TermsWriter;

use crate::encoding::{u32_at, u64_at, varint};
use crate::file::{File, Span};
use crate::{DocId, Result};

const BLOCK_TERMS: u64 = 32;
const TABLE_ENTRY: usize = 12;

#[derive(Serialize, Deserialize)]
pub(crate) struct TermsLayout {
    count: u64,
    table: Span,
    /// Absent when there is only one block.
    index: Option<Span>,
}

/// What the dictionary knows of a term.
#[derive(Clone, Copy, Debug)]
pub struct TermInfo {
    /// The rows that have the term, deleted ones included.
    pub doc_freq: u32,
    pub(crate) place: Place,
}

/// Where a term's postings are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Inline(DocId),
    File(Span),
}

/// The sorted terms of one field.
#[derive(Clone, Copy)]
pub struct TermDictionary<'a> {
    file: &'a File,
    layout: &'a TermsLayout,
}

/// The entries of a block that are still to be read.
#[derive(Default)]
struct Entries<'a> {
    bytes: &'a [u8],
    postings_start: u64,
}

impl<'a> Entries<'a> {
    fn of(mut block: &'a [u8]) -> Self {
        let postings_start = varint::read(&mut block);
        Self { bytes: block, postings_start }
    }

    fn find(mut self, term: &[u8]) -> Option<TermInfo> {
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
    fn next(&mut self) -> Option<(usize, &'a [u8], TermInfo)> {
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

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl<'a> TermDictionary<'a> {
    pub(crate) fn new(file: &'a File, layout: &'a TermsLayout) -> Self {
        Self { file, layout }
    }

    /// The number of terms. Ordinals count from 0 up to it.
    pub fn len(&self) -> u64 {
        self.layout.count
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Looks a term up, without allocating.
    pub fn get(&self, term: &[u8]) -> Result<Option<TermInfo>> {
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

    fn block(&self, block: u64) -> Result<Entries<'a>> {
        self.block_at(self.table_entry(block)?).map(Entries::of)
    }

    fn table_entry(&self, block: u64) -> Result<&'a [u8]> {
        let at = self.layout.table.0 + block * TABLE_ENTRY as u64;
        self.file.read(Span(at, TABLE_ENTRY as u64))
    }

    fn block_at(&self, table_entry: &[u8]) -> Result<&'a [u8]> {
        self.file.read(Span(u64_at(table_entry, 0), u32_at(table_entry, 8).into()))
    }

    /// The one block that could hold `term`: the one before the first separator above it.
    fn block_of(&self, term: &[u8]) -> Result<u64> {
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
