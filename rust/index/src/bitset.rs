//! A set of documents in memory, one bit each.

use multiversion::multiversion;

use crate::{DocId, RankedBits, WINDOW, WINDOW_WORDS};

/// The indices of the set bits of `word`, in increasing order.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2"))]
fn count_common(a: &[u64], b: &[u64]) -> u32 {
    a.iter().zip(b).map(|(a, b)| u64::from((a & b).count_ones())).sum::<u64>() as u32
}

#[multiversion(targets("x86_64+avx2"))]
fn union_with(words: &mut [u64], stored: &[[u8; 8]]) {
    words.iter_mut().zip(stored).for_each(|(word, stored)| *word |= u64::from_le_bytes(*stored));
}

/// Documents of one segment. The words cover whole windows; bits past the last document are 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BitSet {
    words: Vec<u64>,
}

impl BitSet {
    pub fn empty(max_doc: DocId) -> Self {
        Self { words: vec![0; (max_doc as usize).div_ceil(WINDOW) * WINDOW_WORDS] }
    }

    pub fn full(max_doc: DocId) -> Self {
        let mut set = Self::empty(max_doc);
        let (whole, rest) = (max_doc as usize / 64, max_doc % 64);
        set.words[..whole].fill(u64::MAX);
        if rest > 0 {
            set.words[whole] = (1 << rest) - 1;
        }
        set
    }

    pub fn from_docs(max_doc: DocId, docs: impl IntoIterator<Item = DocId>) -> Self {
        let mut set = Self::empty(max_doc);
        docs.into_iter().for_each(|doc| set.insert(doc));
        set
    }

    #[inline]
    pub fn insert(&mut self, doc: DocId) {
        self.words[doc as usize / 64] |= 1 << (doc % 64);
    }

    #[inline]
    pub fn remove(&mut self, doc: DocId) {
        self.words[doc as usize / 64] &= !(1 << (doc % 64));
    }

    #[inline]
    pub fn contains(&self, doc: DocId) -> bool {
        self.words[doc as usize / 64] >> (doc % 64) & 1 != 0
    }

    /// Counts the documents, in time linear in the segment's size.
    pub fn count(&self) -> u32 {
        self.count_common(self)
    }

    /// Counts the documents that both sets have.
    pub fn count_common(&self, other: &Self) -> u32 {
        count_common(&self.words, &other.words)
    }

    pub(crate) fn union_with(&mut self, other: RankedBits) {
        union_with(&mut self.words, other.words());
    }

    pub fn iter(&self) -> impl Iterator<Item = DocId> + '_ {
        let words = self.words.iter().enumerate();
        words.flat_map(|(at, &word)| ones(word).map(move |bit| (at * 64 + bit) as DocId))
    }

    /// The first document at or after `target`.
    pub fn next(&self, target: DocId) -> Option<DocId> {
        let at = target as usize / 64;
        let first = self.words.get(at)? >> (target % 64);
        if first != 0 {
            return Some(target + first.trailing_zeros());
        }
        let at = at + 1 + self.words[at + 1..].iter().position(|&word| word != 0)?;
        Some(at as DocId * 64 + self.words[at].trailing_zeros())
    }

    /// The words of the window that starts at `base`.
    #[inline]
    pub fn window(&self, base: DocId) -> &[u64; WINDOW_WORDS] {
        &self.words.as_chunks().0[base as usize / WINDOW]
    }

    #[inline]
    pub fn window_mut(&mut self, base: DocId) -> &mut [u64; WINDOW_WORDS] {
        &mut self.words.as_chunks_mut().0[base as usize / WINDOW]
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }
}
