//! Merging stores. A full block that lost no row is copied without being decompressed.

use std::io::Write;

use super::{StoreLayout, StoreWriter};
use crate::Result;
use crate::encoding::varint;
use crate::file::FileWriter;
use crate::merge::SegmentMerge;

pub(super) fn merge_store<W: Write>(
    out: &mut FileWriter<W>,
    merge: &SegmentMerge,
) -> Result<StoreLayout> {
    let compression = merge.compression;
    let mut writer = StoreWriter::new(compression);
    for input in &merge.inputs {
        let mut reader = input.segment.store();
        for block in 0..reader.block_count()? {
            merge.check_cancelled()?;
            let (rows, bytes) = (reader.rows(block)?, reader.compressed(block)?);
            // Small blocks are packed again, or those of tiny segments would stay tiny for ever.
            let is_full = varint::read(&mut &bytes[1..]) as usize >= compression.block_size() / 2;
            let same_codec = bytes[0] == compression as u8;
            if is_full && same_codec && rows.clone().all(|doc| input.kept.contains(doc)) {
                writer.copy_block(out, bytes, rows.len())?;
                continue;
            }
            for doc in rows.filter(|&doc| input.kept.contains(doc)) {
                let (source, fields) = reader.get_ref(doc)?;
                writer.add(out, source, fields)?;
            }
        }
    }
    writer.finish(out)
}
