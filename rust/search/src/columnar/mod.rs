//! Reading columns for a block of rows at a time, as expressions and aggregations do.
//!
//! Every value is a `u64` code. A number's is the mapping's order-preserving encoding. A string's
//! is its place in a table of the strings met so far, which is the same in all of a shard's
//! segments.

mod column;
mod competitive;
mod filter;
mod strings;

pub use column::{ColumnReader, Values};
pub use competitive::CompetitiveRows;
pub use filter::Filter;
use shoal_index::DocId;
use shoal_mapping::encode_f64;
pub use strings::Strings;

/// Up to a window's worth of one segment's rows, which never decrease.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub docs: &'a [DocId],
    /// Whether the rows are consecutive, so that a column can be read as a slice.
    pub consecutive: bool,
}

impl<'a> Rows<'a> {
    /// `docs` must not repeat.
    pub fn distinct(docs: &'a [DocId]) -> Self {
        let span = docs.first().zip(docs.last()).map(|(first, last)| (last - first) as usize + 1);
        Self { docs, consecutive: span == Some(docs.len()) }
    }
}

/// Replaces `out` with the items at `rows`.
#[inline]
pub fn gather<T: Copy>(items: &[T], rows: &[u32], out: &mut Vec<T>) {
    out.clear();
    out.extend(rows.iter().map(|&row| items[row as usize]));
}

/// The code of `value`, with the two zeros as one.
#[inline]
pub fn double_code(value: f64) -> u64 {
    encode_f64(value + 0.0)
}
