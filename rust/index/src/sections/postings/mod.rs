//! Postings: the rows that have a term, how often, and where.
//!
//! A list is cut into blocks of 128 postings. Parts that the field does not keep are left out.
//!
//! ```text
//! short = doc_width:u8 freq_width:u8 position_width:u8 docs freqs positions      one block
//! long  = dense:u8 docs_length:u32 freqs_length:u32 impacts
//!         last_doc:u32*  impacts*  entry*                         skip data, one of each a block
//!         docs* freqs* positions*
//! entry = docs_at:u32 freqs_at:u32 positions_at:u32 doc_width:u8 freq_width:u8 position_width:u8 0
//! ```
//!
//! - **docs** are gaps less one: 4, 9, 10 are stored as 4, 4, 0. A full block is packed in four
//!   SIMD lanes (Lemire and Boytsov, "Decoding billions of integers per second through
//!   vectorization", 2015), and a last, partial one end to end.
//! - A term in at least 1/64 of the rows is **dense**: all its docs are one ranked bitset. A row
//!   is then tested with one load, and its rank gives its block and its place there.
//! - **freqs** are frequencies less one, at a width that is 0 or a power of two.
//! - **positions** are each row's first position and then its gaps, end to end at one width a
//!   block. With the sum of the frequencies before a row, they are read without decoding others.
//! - **impacts** bound the scores of a block or of the whole list.

mod bits;
mod check;
mod folding;
mod freqs;
mod impacts;
mod merge;
mod reader;
mod writer;

pub(super) use check::check_postings;
pub use folding::{Folded, PositionsPlace};
pub use freqs::Freqs;
pub use impacts::Impacts;
pub(super) use merge::PostingsMerger;
pub use reader::{Positions, Postings};
pub(crate) use writer::PostingsWriter;

/// The number of postings in a full block.
pub const BLOCK: usize = 128;

/// A term in at least one row in this many is stored as a bitset.
const DENSE_ONE_IN: u64 = 64;
const ENTRY: usize = 16;
