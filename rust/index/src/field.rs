//! One field of one segment.

use shoal_mapping::Encoding;

use crate::contents::FieldLayout;
use crate::file::File;
use crate::{
    Column, FieldKind, FieldStats, Postings, RankedBits, Result, Segment, TermDictionary, TermInfo,
};

/// A view of a field that at least one row has. Making one reads nothing.
#[derive(Clone, Copy)]
pub struct FieldReader<'a> {
    pub(crate) segment: &'a Segment,
    pub(crate) file: &'a File,
    pub(crate) layout: &'a FieldLayout,
}

impl<'a> FieldReader<'a> {
    pub fn name(&self) -> &'a str {
        &self.layout.name
    }

    pub fn kind(&self) -> FieldKind {
        self.layout.kind
    }

    /// The encoding of the field's numbers in this segment. `mapped`, the mapping's encoding, is
    /// wider if the field has widened since the segment was written.
    pub fn encoding(&self, mapped: Encoding) -> Encoding {
        self.layout.encoding.unwrap_or(mapped)
    }

    pub fn stats(&self) -> FieldStats {
        self.layout.stats
    }

    /// How many rows have a value, even one without terms.
    pub fn present_count(&self) -> u32 {
        self.layout.present_count
    }

    /// The rows that have a value, or `None` if they are all the rows.
    #[inline]
    pub fn present(&self) -> Result<Option<RankedBits<'a>>> {
        self.layout.present.map(|layout| layout.read(self.file)).transpose()
    }

    pub fn terms(&self) -> Option<TermDictionary<'a>> {
        self.layout.terms.as_ref().map(|layout| TermDictionary::new(self.file, layout))
    }

    /// The dictionary's entry for `term`.
    pub fn term_info(&self, term: &[u8]) -> Result<Option<TermInfo>> {
        self.terms().map_or(Ok(None), |terms| terms.get(term))
    }

    /// The postings of a term of this field.
    pub fn postings(&self, info: TermInfo) -> Result<Postings<'a>> {
        Postings::open(self.file, self.layout.kind, info)
    }

    /// Each row's encoded length, or `None` if the field keeps no norms and every length is 1.
    pub fn norms(&self) -> Result<Option<&'a [u8]>> {
        self.layout.norms.map(|layout| layout.read(self.file)).transpose()
    }

    #[inline]
    pub fn column(&self) -> Result<Option<Column<'a>>> {
        let Some(layout) = &self.layout.column else { return Ok(None) };
        Column::open(self.file, layout, self.present()?).map(Some)
    }
}
