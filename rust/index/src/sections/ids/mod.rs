//! Document ids, both ways: by row for hits, and by id for gets and writes.
//!
//! ```text
//! ids    = bytes starts table
//! bytes  = every row's id, end to end       a nested row's is empty
//! starts = numbers, one more than the rows
//! table  = slot:u32*                        0, or a fingerprint above (row + 1)
//! ```
//!
//! The table is open-addressed with linear probing, and keyed by XXH3 seeded with the segment's
//! id, so that no choice of ids can crowd it. Most writes look for an id that is absent, and the
//! fingerprint settles that within a cache line or two, where a term dictionary would walk a path.

mod check;
mod merge;
mod probe;
mod reader;
mod writer;

use std::io::Write;

pub(crate) use reader::{find_id, id_of, ids_of, mark_held};
use serde::{Deserialize, Serialize};
pub(crate) use writer::write_ids;

use super::SegmentSection;
use super::columns::NumbersLayout;
use crate::file::{FileWriter, Span};
use crate::merge::SegmentMerge;
use crate::{Result, Segment};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IdsLayout {
    bytes: Span,
    starts: NumbersLayout,
    table: Span,
    pub range: Option<IdRange>,
}

impl SegmentSection for IdsLayout {
    fn merge<W: Write>(out: &mut FileWriter<W>, merge: &SegmentMerge) -> Result<Self> {
        merge::merge_ids(out, merge)
    }

    fn check(&self, segment: &Segment) -> Result<()> {
        check::check_ids(self, segment)
    }
}

/// Bounds on some ids, ordered by length and then by their first bytes. Ids often count up, as a
/// database's keys do, and then the range of new ones misses that of every segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct IdRange(u128, u128);

impl Default for IdRange {
    fn default() -> Self {
        Self(u128::MAX, 0)
    }
}

impl IdRange {
    pub fn of(ids: &[&str]) -> Self {
        let mut range = Self::default();
        ids.iter().for_each(|id| range.add(id.as_bytes()));
        range
    }

    #[inline]
    pub fn add(&mut self, id: &[u8]) {
        let length = id.len().min(255) as u128;
        let key = id.iter().take(15).fold(length, |key, &byte| key << 8 | u128::from(byte));
        *self = Self(self.0.min(key), self.1.max(key));
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 <= other.1 && other.0 <= self.1
    }
}
