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

use std::hint::black_box;
use std::io::Write;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::column::{Numbers, write_numbers};
use crate::contents::IdsLayout;
use crate::file::{File, FileWriter, Span};
use crate::{DocId, Result};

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

/// Where an id belongs in a table, and how its slot is recognised.
struct Probe {
    home: usize,
    fingerprint: u32,
    row_mask: u32,
}

impl Probe {
    #[inline]
    fn new(id: &[u8], segment_id: u128, max_doc: DocId, slots: usize) -> Self {
        let hash = xxh3_64_with_seed(id, segment_id as u64);
        let row_mask = u32::MAX >> max_doc.max(1).leading_zeros();
        let home = ((u128::from(hash) * slots as u128) >> 64) as usize;
        Self { home, fingerprint: hash as u32 & !row_mask, row_mask }
    }

    /// Walks to the slot of the row that `has_id` accepts, or else to the first free one.
    #[inline]
    fn find(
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

/// Writes the `ids` of all rows. `id_of` gives the same by row; it is called only for likely repeats.
pub(crate) fn write_ids<'a, W: Write>(
    out: &mut FileWriter<W>,
    segment_id: u128,
    max_doc: DocId,
    ids: impl Iterator<Item = &'a [u8]> + Clone,
    id_of: impl Fn(DocId) -> &'a [u8],
) -> Result<IdsLayout> {
    let (start, mut range) = (out.position(), IdRange::default());
    let mut table = vec![[0; 4]; max_doc as usize * 3 / 2 + 1];
    for (doc, id) in (0..).zip(ids.clone()).filter(|(_, id)| !id.is_empty()) {
        out.write(id)?;
        range.add(id);
        let probe = Probe::new(id, segment_id, max_doc, table.len());
        let (at, _) = probe.find(&table, |other| Ok(id_of(other) == id))?;
        table[at] = u32::to_le_bytes(probe.fingerprint | (doc + 1));
    }
    let bytes = out.since(start);
    let ends = ids.scan(0, |end, id| {
        *end += id.len() as u64;
        Some(*end)
    });
    let starts = write_numbers(out, std::iter::once(0).chain(ends))?;
    Ok(IdsLayout { bytes, starts, table: out.write(table.as_flattened())?, range: Some(range) })
}

/// The id of `doc`, verifying no more of the file than it reads.
#[inline]
pub(crate) fn id_of<'a>(file: &'a File, layout: &IdsLayout, doc: DocId) -> Result<&'a [u8]> {
    let starts = Numbers::open(file, &layout.starts)?;
    let (start, end) = (starts.get(doc as usize), starts.get(doc as usize + 1));
    file.read(Span(layout.bytes.0 + start, end - start))
}

/// Gives the id of any row without fail, having verified them all.
pub(crate) fn all_ids<'a>(
    file: &'a File,
    layout: &IdsLayout,
) -> Result<impl Fn(DocId) -> &'a [u8] + use<'a>> {
    let (starts, bytes) = (Numbers::open(file, &layout.starts)?, file.read(layout.bytes)?);
    let start = move |doc: DocId| starts.get(doc as usize) as usize;
    Ok(move |doc| &bytes[start(doc)..start(doc + 1)])
}

/// The last row with this id.
#[inline]
pub(crate) fn find_id(
    file: &File,
    layout: &IdsLayout,
    segment_id: u128,
    max_doc: DocId,
    id: &[u8],
) -> Result<Option<DocId>> {
    let table = file.read(layout.table)?.as_chunks().0;
    let probe = Probe::new(id, segment_id, max_doc, table.len());
    Ok(probe.find(table, |doc| Ok(id_of(file, layout, doc)? == id))?.1)
}

/// Sets `held` for each of `ids` that some row has. Their slots are fetched side by side, which
/// costs little more than waiting for one.
pub(crate) fn mark_held(
    file: &File,
    layout: &IdsLayout,
    (segment_id, max_doc): (u128, DocId),
    ids: &[&str],
    held: &mut [bool],
) -> Result<()> {
    const BATCH: usize = 64;
    let (table, mut probes) = (file.read(layout.table)?.as_chunks::<4>().0, Vec::new());
    for (ids, held) in ids.chunks(BATCH).zip(held.chunks_mut(BATCH)) {
        probes.extend(
            ids.iter().map(|id| Probe::new(id.as_bytes(), segment_id, max_doc, table.len())),
        );
        black_box(probes.iter().fold(0, |fetched, probe| fetched ^ table[probe.home][0]));
        for ((probe, id), held) in probes.drain(..).zip(ids).zip(held) {
            let has_id = |doc| Ok(id_of(file, layout, doc)? == id.as_bytes());
            *held = *held || probe.find(table, has_id)?.1.is_some();
        }
    }
    Ok(())
}
