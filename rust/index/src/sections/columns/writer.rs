//! Writing a column. `starts` is left out if each row has one value.

use std::io::Write;

use super::{ColumnLayout, write_numbers};
use crate::Result;
use crate::file::FileWriter;

/// Writes a column, given how many values each row with the field has, and then those values.
pub(crate) fn write_column<W: Write>(
    out: &mut FileWriter<W>,
    counts: impl Iterator<Item = usize> + Clone,
    values: impl Iterator<Item = u64>,
) -> Result<ColumnLayout> {
    let mut starts = None;
    if counts.clone().any(|count| count != 1) {
        let ends = counts.scan(0, |end, count| {
            *end += count as u64;
            Some(*end)
        });
        starts = Some(write_numbers(out, std::iter::once(0).chain(ends))?);
    }
    Ok(ColumnLayout { starts, values: write_numbers(out, values)?, sorted: Default::default() })
}
