//! Blocks: the unit in which documents pass down the tree of collectors.

use std::ops::Range;

use shoal_index::{DocId, WINDOW};
use shoal_search::Scores;
use shoal_search::columnar::Rows;

/// A bucket's number among all those of one aggregation on one shard.
pub(crate) type Ordinal = u32;

/// Rows that each put one document in one bucket of the parent aggregation.
///
/// There are 1 to [`WINDOW`] rows. Documents never decrease within a block, and each owner's
/// increase from the start of a segment to its end.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub docs: &'a [DocId],
    pub owners: &'a [Ordinal],
    /// Every owner is below this.
    pub owner_count: usize,
    /// Whether each document is the one after the last, so that a column is read as a slice.
    pub consecutive: bool,
    /// The scores of the window of matches that these rows come from.
    pub scores: &'a Scores,
}

impl<'a> Block<'a> {
    pub fn len(&self) -> usize {
        self.docs.len()
    }

    pub fn rows(&self) -> Rows<'a> {
        Rows { docs: self.docs, consecutive: self.consecutive }
    }

    /// Cuts any number of rows, derived from this block's, into blocks.
    pub fn derive<'b>(
        &self,
        docs: &'b [DocId],
        owners: &'b [Ordinal],
        owner_count: usize,
    ) -> impl Iterator<Item = Block<'b>> + use<'a, 'b>
    where
        'a: 'b,
    {
        let (consecutive, scores) =
            (self.consecutive && std::ptr::eq(docs, self.docs), self.scores);
        let chunks = docs.chunks(WINDOW).zip(owners.chunks(WINDOW));
        chunks.map(move |(docs, owners)| Block { docs, owners, owner_count, consecutive, scores })
    }
}

/// Replaces `rows` with those below `length` that `keep` accepts, without a branch for each.
#[inline]
pub(crate) fn select(length: usize, rows: &mut Vec<u32>, mut keep: impl FnMut(usize) -> bool) {
    rows.resize(length, 0);
    let mut kept = 0;
    for row in 0..length {
        rows[kept] = row as u32;
        kept += usize::from(keep(row));
    }
    rows.truncate(kept);
}

/// Calls `visit` with ranges that cover `items`, and with whether all in the range are equal.
///
/// Sorted input, such as events under a date histogram, comes in long runs. Folding a run in
/// registers is several times quicker than updating one bucket in memory again and again.
#[inline]
pub(crate) fn for_each_run(items: &[Ordinal], mut visit: impl FnMut(Range<usize>, bool)) {
    const STRIDE: usize = 128;
    let mut start = 0;
    let mut chunks = items.chunks(STRIDE).peekable();
    let all_are = |chunk: &[Ordinal], item: Ordinal| {
        chunk[chunk.len() / 2] == item && chunk.iter().fold(0, |any, it| any | (it ^ item)) == 0
    };
    while let Some(chunk) = chunks.next() {
        let (mut end, equal) = (start + chunk.len(), all_are(chunk, chunk[0]));
        while let Some(next) = chunks.next_if(|next| equal && all_are(next, chunk[0])) {
            end += next.len();
        }
        visit(start..end, equal);
        start = end;
    }
}

/// Adds to each bucket's count the times that it is among `ordinals`.
pub(crate) fn count_into(counts: &mut [u64], ordinals: &[Ordinal]) {
    for_each_run(ordinals, |range, equal| match equal {
        true => counts[ordinals[range.start] as usize] += range.len() as u64,
        false => ordinals[range].iter().for_each(|&ordinal| counts[ordinal as usize] += 1),
    });
}
