//! Going from a row to its values.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use shoal_base::Memo;

use super::{ColumnLayout, Numbers, SortedValues};
use crate::file::File;
use crate::{DocId, RankedBits, Result};

/// A field's values by row, in increasing order within a row. Numbers may repeat; ordinals do not.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    present: Option<RankedBits<'a>>,
    starts: Option<Numbers<'a>>,
    values: Numbers<'a>,
    sorted: &'a Memo<SortedValues>,
}

impl<'a> Column<'a> {
    #[inline]
    pub(crate) fn open(
        file: &'a File,
        layout: &'a ColumnLayout,
        present: Option<RankedBits<'a>>,
    ) -> Result<Self> {
        let starts =
            layout.starts.as_ref().map(|starts| Numbers::open(file, starts)).transpose()?;
        Ok(Self {
            present,
            starts,
            values: Numbers::open(file, &layout.values)?,
            sorted: &layout.sorted,
        })
    }

    /// Reports a scan of this many values that [`Self::sorted`] could have spared.
    pub fn note_scan(&self, values: usize) {
        self.sorted.spend(values as u64);
    }

    /// All the values in order, once scans have cost as much as sorting does.
    pub fn sorted(&self) -> Option<Arc<SortedValues>> {
        /// Sorting a value costs about what scanning this many does.
        const SCANS_PER_SORT: u64 = 32;
        let count = self.values.len();
        let build =
            || Ok::<_, Infallible>((SortedValues::of(self.values), count * size_of::<u64>()));
        self.sorted.get().or_else(|| {
            let Ok(built) = self.sorted.build_if_due(count as u64 * SCANS_PER_SORT, build);
            built
        })
    }

    /// Where the values of `doc` are in [`Self::numbers`].
    #[inline(always)]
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

    /// The rows that have a value, if only some do and each has exactly one. A row's rank is then
    /// the place of its value.
    pub fn sparse(&self) -> Option<RankedBits<'a>> {
        self.present.filter(|_| self.starts.is_none())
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
