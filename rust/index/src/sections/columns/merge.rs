//! Merging columns. Ordinals are renumbered, and numbers are converted to the widest encoding.

use std::io::Write;

use super::{Column, ColumnLayout, write_column};
use crate::Result;
use crate::file::FileWriter;
use crate::merge::{FieldInput, FieldMerge};

pub(super) fn merge_column<W: Write>(
    out: &mut FileWriter<W>,
    merge: &FieldMerge,
) -> Result<ColumnLayout> {
    let mut columns: Vec<(&FieldInput, Column)> = Vec::new();
    for input in &merge.inputs {
        columns.extend(input.field.column()?.map(|column| (input, column)));
    }
    let rows = columns.iter().flat_map(|source| source.0.rows().map(move |doc| (source, doc)));
    let counts = rows.clone().map(|((_, column), doc)| column.range(doc).len());
    let values = rows.flat_map(|((input, column), doc)| {
        column.values(doc).map(|value| match &input.new_ordinals {
            Some(new_ordinals) => new_ordinals[value as usize].into(),
            None => input.widening.map_or(value, |(own, wide)| own.convert(value, wide)),
        })
    });
    write_column(out, counts, values)
}
