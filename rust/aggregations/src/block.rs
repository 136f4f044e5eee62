//! Blocks: the unit in which documents pass down the tree of collectors.

use std::ops::Range;

use multiversion::multiversion;
use shoal_index::{DocId, WINDOW};
use shoal_search::columnar::Rows;
use shoal_search::{Mask, Scores};

/// A bucket's number among all those of one aggregation on one shard.
pub(crate) type Ordinal = u32;

/// The ordinal of a bucket that the shard does not have. No block names an owner this high.
pub(crate) const ABSENT: Ordinal = (1 << 30) + 1;

/// The owners of a block at the top, where there is one bucket.
pub(crate) static ROOT: [Ordinal; WINDOW] = [0; WINDOW];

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
    /// If scores are needed, the rows come from one window of matches, and these are its scores.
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
        let (mut docs, mut owners) = (docs, owners);
        std::iter::from_fn(move || {
            let length = Some(first_block_length(docs)).filter(|&length| length > 0)?;
            let (docs, owners) = (docs.split_off(..length)?, owners.split_off(..length)?);
            Some(Block { docs, owners, owner_count, consecutive, scores })
        })
    }
}

/// A collector reads all of a document's values for each of its rows, and cannot stop within a
/// block. So a block ends early rather than hold one document more than twice this many times.
const REPEATS: usize = 64;

fn first_block_length(docs: &[DocId]) -> usize {
    let most = docs.len().min(WINDOW);
    (REPEATS..most).step_by(REPEATS).find(|&at| docs[at] == docs[at - REPEATS]).unwrap_or(most)
}

/// Matches on their way to becoming a block.
#[derive(Default)]
pub(crate) struct Pending {
    docs: Vec<DocId>,
    length: usize,
}

impl Pending {
    pub fn has_room_for(&self, mask: &Mask) -> bool {
        self.length + mask.count() as usize <= WINDOW
    }

    pub fn add(&mut self, base: DocId, mask: &Mask) {
        let room = self.length + mask.count() as usize + UNROLLED;
        self.docs.resize(self.docs.len().max(room), 0);
        self.length += list_rows(base, mask, &mut self.docs[self.length..]);
    }

    pub fn take(&mut self) -> &[DocId] {
        &self.docs[..std::mem::take(&mut self.length)]
    }
}

const UNROLLED: usize = 8;

/// Writes a fixed number of rows at a time, and perhaps that many too many, since a loop that ends
/// after a word's last bit is mispredicted (Langdale and Lemire, "Parsing Gigabytes of JSON per
/// Second", 2019). Returns how many rows there are.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn list_rows(base: DocId, mask: &Mask, out: &mut [DocId]) -> usize {
    let mut length = 0;
    for (start, mut word) in (base..).step_by(64).zip(mask.0) {
        let count = word.count_ones() as usize;
        if count == 64 {
            out[length..][..64].iter_mut().zip(start..).for_each(|(out, doc)| *out = doc);
        } else {
            for at in (length..length + count).step_by(UNROLLED) {
                for out in &mut out[at..at + UNROLLED] {
                    *out = start + word.trailing_zeros();
                    word &= word.wrapping_sub(1);
                }
            }
        }
        length += count;
    }
    length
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
        chunk[chunk.len() / 2] == item
            && chunk.iter().fold(0, |any, other| any | (other ^ item)) == 0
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

/// Lengthens an array that has an item for each owner, if it is shorter than `length`.
#[inline]
pub(crate) fn grow<T: Clone>(items: &mut Vec<T>, length: usize, filler: &T) {
    if length > items.len() {
        items.resize(length, filler.clone());
    }
}
