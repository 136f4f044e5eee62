//! Linear probing in the table of ids, which writing and reading share.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{DocId, Result};

/// Where an id belongs in a table, and how its slot is recognised.
pub(super) struct Probe {
    pub home: usize,
    pub fingerprint: u32,
    row_mask: u32,
}

impl Probe {
    #[inline]
    pub fn new(id: &[u8], segment_id: u128, max_doc: DocId, slots: usize) -> Self {
        let hash = xxh3_64_with_seed(id, segment_id as u64);
        let row_mask = u32::MAX >> max_doc.max(1).leading_zeros();
        let home = ((u128::from(hash) * slots as u128) >> 64) as usize;
        Self { home, fingerprint: hash as u32 & !row_mask, row_mask }
    }

    /// Walks to the slot of the row that `has_id` accepts, or else to the first free one.
    #[inline]
    pub fn find(
        &self,
        table: &[[u8; 4]],
        has_id: impl Fn(DocId) -> Result<bool>,
    ) -> Result<(usize, Option<DocId>)> {
        for at in (self.home..table.len()).chain(0..self.home) {
            let slot = u32::from_le_bytes(table[at]);
            if slot == 0 {
                return Ok((at, None));
            }
            let doc = (slot & self.row_mask).wrapping_sub(1);
            if slot & !self.row_mask == self.fingerprint && has_id(doc)? {
                return Ok((at, Some(doc)));
            }
        }
        unreachable!("a table always has a free slot")
    }
}
