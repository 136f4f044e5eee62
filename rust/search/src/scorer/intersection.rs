//! Intersecting lists of postings, one block of the rarest at a time.
//!
//! If the rarest list is a bitset then all are, and their words are ANDed. Otherwise its block is
//! decoded, and each other list in turn removes the rows that it lacks: by a bit test if it
//! is dense, or by skipping to the blocks that the remaining rows fall in.

use shoal_base::cancel;
use shoal_index::{BLOCK, DocId, Postings, RankedBits, ones};

use super::PostingsCursor;

pub struct Intersection<'a> {
    lead: Postings<'a>,
    dense: Vec<RankedBits<'a>>,
    sparse: Vec<PostingsCursor<'a>>,
    /// How many rows of the rarest list were intersected so far, and how many all lists had.
    rows_seen: usize,
    rows_kept: usize,
}

impl<'a> Intersection<'a> {
    /// `lists` must start with the rarest.
    pub fn new(lists: impl IntoIterator<Item = Postings<'a>>) -> Self {
        let mut lists = lists.into_iter();
        let lead = lists.next().expect("at least one list");
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        for postings in lists {
            match postings.dense() {
                Some(bits) => dense.push(bits),
                None => sparse.push(PostingsCursor::new(postings)),
            }
        }
        Self { lead, dense, sparse, rows_seen: 0, rows_kept: 0 }
    }

    /// The number of blocks in the rarest list.
    pub fn block_count(&self) -> usize {
        self.lead.block_count()
    }

    /// The rows of the rarest list's `block` that all lists have, at the front of `docs`.
    pub fn matches_in<'d>(&mut self, block: usize, docs: &'d mut [DocId; BLOCK]) -> &'d [DocId] {
        cancel::check_at(block);
        let count = match self.lead.dense() {
            Some(lead) => self.and_words(lead, block, docs),
            None => {
                let count = self.lead.decode_docs(block, docs);
                self.keep_in_dense(docs, count)
            }
        };
        let count = self.keep_in_sparse(docs, count);
        (self.rows_seen, self.rows_kept) = (self.rows_seen + BLOCK, self.rows_kept + count);
        &docs[..count]
    }

    /// Those of the first `count` rows, which are of the rarest list, that all lists have.
    pub fn keep_common<'d>(&mut self, docs: &'d mut [DocId; BLOCK], count: usize) -> &'d [DocId] {
        let count = self.keep_in_dense(docs, count);
        let count = self.keep_in_sparse(docs, count);
        &docs[..count]
    }

    /// Whether to score a block of the rarest list before intersecting it, if a hit needs this
    /// `share` of that list's best score. That pays if it drops most rows and intersecting does not.
    pub fn is_worth_scoring_first(&self, share: f32) -> bool {
        share > 0.55 && (16 * self.rows_kept >= self.rows_seen || !self.sparse.is_empty())
    }

    #[inline]
    fn keep_in_dense(&self, docs: &mut [DocId; BLOCK], count: usize) -> usize {
        self.dense.iter().fold(count, |count, bits| keep(docs, count, |doc| bits.contains(doc)))
    }

    #[inline]
    fn keep_in_sparse(&mut self, docs: &mut [DocId; BLOCK], mut count: usize) -> usize {
        for cursor in &mut self.sparse {
            count = keep(docs, count, |doc| cursor.find(doc).is_some());
        }
        count
    }

    fn and_words(&self, lead: RankedBits, block: usize, docs: &mut [DocId; BLOCK]) -> usize {
        let (start, end) = (self.lead.block_start(block), self.lead.block_end(block));
        let (first, last) = (start as usize / 64, end as usize / 64);
        let (mut count, mut edge) = (0, u64::MAX << (start % 64));
        for at in first..=last {
            if at == last {
                edge &= u64::MAX >> (63 - end % 64);
            }
            let word =
                self.dense.iter().fold(lead.word(at) & edge, |word, bits| word & bits.word(at));
            for bit in ones(word) {
                docs[count % BLOCK] = (at * 64 + bit) as DocId;
                count += 1;
            }
            edge = u64::MAX;
        }
        count
    }
}

/// Moves those of the first `count` rows that pass `test` to the front, without branching on it.
#[inline]
fn keep(docs: &mut [DocId; BLOCK], count: usize, mut test: impl FnMut(DocId) -> bool) -> usize {
    let mut kept = 0;
    for at in 0..count.min(BLOCK) {
        let doc = docs[at];
        docs[kept % BLOCK] = doc;
        kept += usize::from(test(doc));
    }
    kept
}
