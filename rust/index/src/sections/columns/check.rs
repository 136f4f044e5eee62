//! Checking that each row's values are sorted, and that each value belongs to a row.

use super::{Column, ColumnLayout};
use crate::{FieldReader, Result};

pub(super) fn check_column(layout: &ColumnLayout, field: FieldReader) -> Result<()> {
    let column = Column::open(field.file, layout, field.present()?)?;
    let term_count = field.terms().map_or(0, |terms| terms.len());
    let mut count = 0;
    for doc in 0..field.segment.max_doc() {
        let mut values = column.values(doc);
        count += values.len();
        let is_valid = if field.kind().has_ordinals() {
            values.clone().is_sorted_by(|a, b| a < b) && values.all(|ordinal| ordinal < term_count)
        } else {
            values.is_sorted()
        };
        field.require(is_valid, "column values out of order or range")?;
    }
    field.require(count == column.numbers().len(), "column values that belong to no row")
}
