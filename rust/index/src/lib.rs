//! Immutable segments: writing, reading and merging.
//!
//! A segment is one file. [`SegmentBuilder`] writes it to any `Write`, [`Segment`] reads it from
//! any bytes, [`SegmentReader`] adds the deletions, and [`merge`] streams several into one.
//! Nothing here touches the file system.

mod bitset;
mod builder;
mod check;
mod column;
mod contents;
mod encoding;
mod error;
mod field;
mod file;
mod ids;
mod invert;
mod merge;
mod norms;
mod postings;
mod prefetch;
mod reader;
mod segment;
mod store;
mod terms;

pub use bitset::{BitSet, ones};
pub use builder::{DocMeta, FieldId, SegmentBuilder, TokenSink};
pub use column::{Column, NumberBlock, Numbers, Offsets};
pub use contents::{FieldKind, FieldStats};
pub use encoding::ranked_bits::RankedBits;
pub use error::{Error, Result};
pub use field::FieldReader;
pub use file::FORMAT_VERSION;
pub use ids::IdRange;
pub use invert::Inverter;
pub use merge::{DocMap, merge};
pub use norms::{decode_length, encode_length};
pub use postings::{BLOCK, Freqs, Impacts, Positions, Postings};
pub use reader::{SegmentReader, Snapshot};
pub use segment::Segment;
pub use store::{Compression, StoreReader, StoredDocument};
pub use terms::{TermCursor, TermDictionary, TermInfo, look_up};

/// A row's number within its segment. Rows are numbered from 0 in the order they were written.
pub type DocId = u32;

/// Past every document: what an exhausted cursor returns.
pub const END: DocId = DocId::MAX;

/// The most rows that a segment holds.
pub const MAX_DOCS: DocId = (1 << 31) - WINDOW as DocId;

/// Searches take documents a window at a time, so bitsets and columns are laid out in these.
pub const WINDOW: usize = 4096;

/// The 64-bit words that cover one window.
pub const WINDOW_WORDS: usize = WINDOW / 64;
