//! Columns: each row's values, for sorting, ranges and aggregations.
//!
//! The values of all rows lie end to end in one [`Numbers`]. Two optional steps lead to them:
//! the field's bitset turns a row into its rank among the rows that have the field, and `starts`
//! turns that rank into a range of values. With one value in every row both fall away, and a
//! window of rows is a block of values.
//!
//! Rows `[7]`, `[]`, `[3, 9]` are stored as present {0, 2}, starts 0, 1, 3 and values 7, 3, 9.

mod numbers;

use std::io::Write;
use std::ops::Range;

pub use numbers::{NumberBlock, Numbers, Offsets};
pub(crate) use numbers::{NumbersLayout, write_numbers};
use serde::{Deserialize, Serialize};

use crate::file::{File, FileWriter};
use crate::{DocId, RankedBits, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct ColumnLayout {
    starts: Option<NumbersLayout>,
    values: NumbersLayout,
}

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
    Ok(ColumnLayout { starts, values: write_numbers(out, values)? })
}

/// A field's values by row, in increasing order within a row. Numbers may repeat; ordinals do not.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    present: Option<RankedBits<'a>>,
    starts: Option<Numbers<'a>>,
    values: Numbers<'a>,
}

impl<'a> Column<'a> {
    #[inline]
    pub(crate) fn open(
        file: &'a File,
        layout: &ColumnLayout,
        present: Option<RankedBits<'a>>,
    ) -> Result<Self> {
        let starts = layout.starts.as_ref().map(|it| Numbers::open(file, it)).transpose()?;
        Ok(Self { present, starts, values: Numbers::open(file, &layout.values)? })
    }

    /// Where the values of `doc` are in [`Self::numbers`].
    #[inline]
    pub fn range(&self, doc: DocId) -> Range<usize> {
        let rank = match self.present {
            Some(present) if !present.contains(doc) => return 0..0,
            Some(present) => present.rank(doc) as usize,
            None => doc as usize,
        };
        match self.starts {
            Some(starts) => starts.get(rank) as usize..starts.get(rank + 1) as usize,
            None => rank..rank + 1,
        }
    }

    #[inline]
    pub fn values(
        &self,
        doc: DocId,
    ) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone + use<'a> {
        let values = self.values;
        self.range(doc).map(move |index| values.get(index))
    }

    /// The least value of `doc`.
    #[inline]
    pub fn first(&self, doc: DocId) -> Option<u64> {
        self.values(doc).next()
    }

    /// All values, in row order.
    pub fn numbers(&self) -> Numbers<'a> {
        self.values
    }

    /// The values indexed by row, if every row has exactly one.
    pub fn dense(&self) -> Option<Numbers<'a>> {
        (self.present.is_none() && self.starts.is_none()).then_some(self.values)
    }

    /// Whether each row with the field has exactly one value.
    pub fn is_single_valued(&self) -> bool {
        self.starts.is_none()
    }

    /// The least and the greatest value, those of deleted rows included.
    pub fn bounds(&self) -> Option<(u64, u64)> {
        self.values.bounds()
    }
}
