//! A stored bitset that tells in constant time how many documents precede a given one.
//!
//! ```text
//! bits = word:u64* rank*                   whole windows of words; one rank per four words
//! rank = before:u32 within:[u8; 4]         set bits before the four, and before each within them
//! ```
//!
//! A two-level directory after Vigna, "Broadword Implementation of Rank/Select Queries" (2008).
//! It adds a quarter to the size, and a rank costs two loads and one population count.

use crate::{BitSet, DocId, WINDOW, WINDOW_WORDS, ones};

pub(crate) fn encode(set: &BitSet, out: &mut Vec<u8>) {
    out.extend(set.words().iter().flat_map(|word| word.to_le_bytes()));
    let mut before = 0u32;
    for words in set.words().chunks_exact(4) {
        out.extend_from_slice(&before.to_le_bytes());
        let start = before;
        for word in words {
            out.push((before - start) as u8);
            before += word.count_ones();
        }
    }
}

/// A set of documents, read in place.
#[derive(Clone, Copy)]
pub struct RankedBits<'a> {
    words: &'a [[u8; 8]],
    ranks: &'a [[u8; 8]],
}

impl<'a> RankedBits<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let all = bytes.as_chunks().0;
        let (words, ranks) = all.split_at(all.len() / 5 * 4);
        Self { words, ranks }
    }

    /// The bits of documents `64 * index` onwards.
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.words[index])
    }

    /// All words, little-endian and not necessarily aligned.
    #[inline]
    pub fn words(&self) -> &'a [[u8; 8]] {
        self.words
    }

    /// The words of the window that starts at `base`.
    #[inline]
    pub fn window(&self, base: DocId) -> &'a [[u8; 8]; WINDOW_WORDS] {
        &self.words.as_chunks().0[base as usize / WINDOW]
    }

    #[inline]
    pub fn contains(&self, doc: DocId) -> bool {
        self.word(doc as usize / 64) >> (doc % 64) & 1 != 0
    }

    /// How many of the set's documents are below `doc`.
    #[inline]
    pub fn rank(&self, doc: DocId) -> u32 {
        let at = doc as usize / 64;
        let entry = u64::from_le_bytes(self.ranks[at / 4]);
        let within = (entry >> (32 + 8 * (at % 4))) as u8;
        entry as u32 + u32::from(within) + (self.word(at) & ((1 << (doc % 64)) - 1)).count_ones()
    }

    pub fn iter(self) -> impl Iterator<Item = DocId> + Clone + 'a {
        (0..self.words.len())
            .flat_map(move |at| ones(self.word(at)).map(move |bit| (at * 64 + bit) as DocId))
    }
}
