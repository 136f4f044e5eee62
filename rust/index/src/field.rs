//! One field of one segment.

use std::io::Write;

use crate::contents::FieldLayout;
use crate::encoding::ranked_bits;
use crate::file::{File, FileWriter, Span};
use crate::{
    BitSet, Column, DocId, FieldKind, FieldStats, Postings, RankedBits, Result, TermDictionary,
    TermInfo,
};

/// Writes the rows that have a field, unless they are all the rows.
pub(crate) fn write_present<W: Write>(
    out: &mut FileWriter<W>,
    max_doc: DocId,
    count: u32,
    docs: impl Iterator<Item = DocId>,
) -> Result<Option<Span>> {
    let encode = |out: &mut Vec<u8>| ranked_bits::encode(&BitSet::from_docs(max_doc, docs), out);
    (count < max_doc).then(|| out.append(encode)).transpose()
}

/// A view of a field that at least one row has. Making one reads nothing.
#[derive(Clone, Copy)]
pub struct FieldReader<'a> {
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

    pub fn stats(&self) -> FieldStats {
        self.layout.stats
    }

    /// How many rows have a value, even one without terms.
    pub fn present_count(&self) -> u32 {
        self.layout.present_count
    }

    /// Those rows, or `None` if they are all the rows.
    #[inline]
    pub fn present(&self) -> Result<Option<RankedBits<'a>>> {
        self.layout.present.map(|span| self.file.read(span).map(RankedBits::new)).transpose()
    }

    pub fn terms(&self) -> Option<TermDictionary<'a>> {
        self.layout.terms.as_ref().map(|layout| TermDictionary::new(self.file, layout))
    }

    /// What the dictionary knows of `term`.
    pub fn term_info(&self, term: &[u8]) -> Result<Option<TermInfo>> {
        self.terms().map_or(Ok(None), |terms| terms.get(term))
    }

    /// The postings of a term of this field.
    pub fn postings(&self, info: TermInfo) -> Result<Postings<'a>> {
        Postings::open(self.file, self.layout.kind, info)
    }

    /// Each row's encoded length, or `None` if the field keeps no norms and every length is 1.
    pub fn norms(&self) -> Result<Option<&'a [u8]>> {
        self.layout.norms.map(|span| self.file.read(span)).transpose()
    }

    #[inline]
    pub fn column(&self) -> Result<Option<Column<'a>>> {
        let Some(layout) = &self.layout.column else { return Ok(None) };
        Column::open(self.file, layout, self.present()?).map(Some)
    }
}
