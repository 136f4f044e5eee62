//! Writing the ids and their hash table.

use std::io::Write;

use super::probe::Probe;
use super::{IdRange, IdsLayout};
use crate::file::FileWriter;
use crate::sections::columns::write_numbers;
use crate::{DocId, Result};

/// Writes the `ids` of all rows. `id_of` gives one row's id, and is called only for likely repeats.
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
