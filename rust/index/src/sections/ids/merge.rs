//! Merging ids. The hash table is built anew, since its seed and its row numbers change.

use std::io::Write;

use super::reader::all_ids;
use super::{IdsLayout, write_ids};
use crate::Result;
use crate::file::FileWriter;
use crate::merge::SegmentMerge;

pub(super) fn merge_ids<W: Write>(
    out: &mut FileWriter<W>,
    merge: &SegmentMerge,
) -> Result<IdsLayout> {
    let inputs = &merge.inputs;
    let ids = inputs.iter().map(|input| all_ids(&input.segment.file, &input.segment.contents.ids));
    let ids = ids.collect::<Result<Vec<_>>>()?;
    let in_order = inputs.iter().zip(&ids).flat_map(|(input, id_of)| input.kept_rows().map(id_of));
    write_ids(out, merge.segment_id, merge.max_doc, in_order, |doc| {
        let at = inputs.partition_point(|input| input.base <= doc) - 1;
        ids[at](inputs[at].old_doc(doc))
    })
}
