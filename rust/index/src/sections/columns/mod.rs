//! Columns: each row's values, for sorting, ranges and aggregations.
//!
//! The values of all rows lie end to end in one [`Numbers`]. Two optional steps lead to them:
//! the field's presence turns a row into its rank among the rows that have the field, and `starts`
//! turns that rank into a range of values. With one value in every row both fall away, and a
//! window of rows is a block of values.
//!
//! Rows `[7]`, `[]`, `[3, 9]` are stored as present {0, 2}, starts 0, 1, 3 and values 7, 3, 9.

mod check;
mod merge;
mod numbers;
mod reader;
mod sorted;
mod writer;

use std::io::Write;

pub use numbers::{NumberBlock, Numbers, Offsets};
pub(crate) use numbers::{NumbersLayout, write_numbers};
pub use reader::Column;
use serde::{Deserialize, Serialize};
use shoal_base::Memo;
pub use sorted::SortedValues;
pub(crate) use writer::write_column;

use super::FieldSection;
use crate::file::FileWriter;
use crate::merge::FieldMerge;
use crate::{FieldReader, Result};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ColumnLayout {
    starts: Option<NumbersLayout>,
    values: NumbersLayout,
    #[serde(skip)]
    sorted: Memo<SortedValues>,
}

impl FieldSection for ColumnLayout {
    fn merge<W: Write>(out: &mut FileWriter<W>, merge: &mut FieldMerge) -> Result<Option<Self>> {
        merge.kind.has_column().then(|| merge::merge_column(out, merge)).transpose()
    }

    fn check(&self, field: FieldReader) -> Result<()> {
        check::check_column(self, field)
    }
}
