//! Finding rows in a list of postings: by a bit test if it is dense, or else by skipping.

use shoal_index::{BLOCK, DocId, END, Postings, RankedBits, WINDOW, ones};

use crate::{Mask, Scorer};

/// A list with one block decoded. Any row may be asked for; increasing order is cheapest.
pub struct PostingsCursor<'a> {
    postings: Postings<'a>,
    dense: Option<RankedBits<'a>>,
    /// The decoded block, and the rows that it is the place to look for: `start..end`.
    block: usize,
    start: DocId,
    end: DocId,
    docs: [DocId; BLOCK],
}

/// How many of the sorted `docs` are below `target`. Two rounds of compares, and no branch.
#[inline]
fn count_below(docs: &[DocId; BLOCK], target: DocId) -> usize {
    let rows: &[[DocId; 16]] = docs.as_chunks().0;
    let row = rows[..7].iter().map(|row| usize::from(row[15] < target)).sum::<usize>() % 8;
    row * 16 + rows[row].iter().map(|&doc| u32::from(doc < target)).sum::<u32>() as usize
}

impl<'a> PostingsCursor<'a> {
    pub fn new(postings: Postings<'a>) -> Self {
        Self { postings, dense: postings.dense(), block: 0, start: 0, end: 0, docs: [END; BLOCK] }
    }

    #[inline]
    pub fn postings(&self) -> &Postings<'a> {
        &self.postings
    }

    /// Decodes the block that would hold `doc`. Past the last block, that is an empty one.
    #[inline]
    fn reach(&mut self, doc: DocId) {
        if !(self.start..self.end).contains(&doc) {
            self.load(doc);
        }
    }

    fn load(&mut self, doc: DocId) {
        self.block = self.postings.find_block(if doc < self.start { 0 } else { self.block }, doc);
        self.start = self.postings.block_start(self.block);
        if self.block < self.postings.block_count() {
            self.postings.decode_docs(self.block, &mut self.docs);
            self.end = self.postings.block_end(self.block) + 1;
        } else {
            (self.docs, self.end) = ([END; BLOCK], END);
        }
    }

    /// The number of the posting for `doc`, if the list has it.
    #[inline]
    pub fn find(&mut self, doc: DocId) -> Option<u32> {
        if let Some(bits) = self.dense {
            return bits.contains(doc).then(|| bits.rank(doc));
        }
        self.reach(doc);
        let index = count_below(&self.docs, doc) % BLOCK;
        (self.docs[index] == doc).then_some((self.block * BLOCK + index) as u32)
    }

    /// Notes the index and the posting number of each of the sorted `docs` that the list has, with
    /// no branch on whether it does, and returns how many there are. `docs` is at most a block.
    #[inline(always)]
    pub fn find_each(&mut self, docs: &[DocId], found: &mut [(u32, u32); BLOCK]) -> usize {
        let mut count = 0;
        if let Some(bits) = self.dense {
            for (at, &doc) in (0..).zip(docs) {
                found[count % BLOCK] = (at, bits.rank(doc));
                count += usize::from(bits.contains(doc));
            }
        } else {
            for (at, &doc) in (0..).zip(docs) {
                self.reach(doc);
                let index = count_below(&self.docs, doc) % BLOCK;
                found[count % BLOCK] = (at, (self.block * BLOCK + index) as u32);
                count += usize::from(self.docs[index] == doc);
            }
        }
        count
    }

    /// Notes the posting number of each of the sorted `docs`, all of which the list has.
    #[inline]
    pub fn number_each(&mut self, docs: &[DocId], postings: &mut [u32; BLOCK]) {
        if let Some(bits) = self.dense {
            return postings
                .iter_mut()
                .zip(docs)
                .for_each(|(posting, &doc)| *posting = bits.rank(doc));
        }
        for (posting, &doc) in postings.iter_mut().zip(docs) {
            self.reach(doc);
            *posting = (self.block * BLOCK + count_below(&self.docs, doc)) as u32;
        }
    }

    /// Calls `visit` with the offset and the posting number of each row of the window that is in
    /// both `mask` and the list, and removes the others from `mask`.
    #[inline(always)]
    pub fn visit_window(
        &mut self,
        base: DocId,
        mask: &mut Mask,
        mut visit: impl FnMut(usize, u32),
    ) {
        if let Some(bits) = self.dense {
            self.matches(base, mask);
            for (at, &word) in mask.0.iter().enumerate().filter(|(_, word)| **word != 0) {
                let first = base + 64 * at as DocId;
                let (before, stored) = (bits.rank(first), bits.word(first as usize / 64));
                for bit in ones(word) {
                    visit(
                        (64 * at + bit) % WINDOW,
                        before + (stored & ((1 << bit) - 1)).count_ones(),
                    );
                }
            }
            return;
        }
        let wanted = std::mem::replace(mask, Mask::EMPTY);
        self.scan_blocks(base, |offset, posting| {
            if wanted.contains(offset) {
                mask.insert(offset);
                visit(offset, posting);
            }
        });
    }

    #[inline(always)]
    fn scan_blocks(&mut self, base: DocId, mut visit: impl FnMut(usize, u32)) {
        let (mut next, end) = (base, base + WINDOW as DocId);
        while next < end {
            self.reach(next);
            for index in count_below(&self.docs, next)..count_below(&self.docs, end) {
                let offset = (self.docs[index] - base) as usize % WINDOW;
                visit(offset, (self.block * BLOCK + index) as u32);
            }
            next = self.end;
        }
    }
}

impl Scorer for PostingsCursor<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        if self.dense.is_some() {
            return target;
        }
        self.reach(target);
        self.docs.get(count_below(&self.docs, target)).copied().unwrap_or(END)
    }

    fn cost(&self) -> u64 {
        self.postings.doc_freq().into()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        if let Some(bits) = self.dense {
            let words = mask.0.iter_mut().zip(bits.window(base));
            words.for_each(|(word, stored)| *word &= u64::from_le_bytes(*stored));
        } else {
            let mut found = Mask::EMPTY;
            self.scan_blocks(base, |offset, _| found.insert(offset));
            mask.and(&found);
        }
    }

    fn add_matches(&mut self, base: DocId, _wanted: &Mask, found: &mut Mask) {
        if let Some(bits) = self.dense {
            let words = found.0.iter_mut().zip(bits.window(base));
            words.for_each(|(word, stored)| *word |= u64::from_le_bytes(*stored));
        } else {
            self.scan_blocks(base, |offset, _| found.insert(offset));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_branchless_search_agrees_with_a_plain_one() {
        let docs: [DocId; BLOCK] = std::array::from_fn(|at| 3 * at as DocId + 1);
        for target in 0..400 {
            assert_eq!(count_below(&docs, target), docs.partition_point(|&doc| doc < target));
        }
    }
}
