//! Presence: the rows that have a field, even with a value that gives no terms.
//!
//! The section is one [`RankedBits`], and is left out if every row has the field. It answers
//! `exists`, and its ranks lead from a row to the row's values in a column.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::FieldSection;
use crate::encoding::ranked_bits;
use crate::file::{File, FileWriter, Span};
use crate::merge::FieldMerge;
use crate::{BitSet, DocId, FieldReader, RankedBits, Result};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PresenceLayout(Span);

/// Writes the `count` rows that have a field, unless they are all the rows.
pub(crate) fn write_presence<W: Write>(
    out: &mut FileWriter<W>,
    max_doc: DocId,
    count: u32,
    docs: impl Iterator<Item = DocId>,
) -> Result<Option<PresenceLayout>> {
    let encode = |out: &mut Vec<u8>| ranked_bits::encode(&BitSet::from_docs(max_doc, docs), out);
    (count < max_doc).then(|| out.append(encode).map(PresenceLayout)).transpose()
}

impl PresenceLayout {
    #[inline]
    pub fn read(self, file: &File) -> Result<RankedBits<'_>> {
        file.read(self.0).map(RankedBits::new)
    }
}

impl FieldSection for PresenceLayout {
    fn merge<W: Write>(out: &mut FileWriter<W>, merge: &mut FieldMerge) -> Result<Option<Self>> {
        let docs = merge.inputs.iter().flat_map(|input| input.rows().map(|doc| input.new_doc(doc)));
        write_presence(out, merge.segment.max_doc, merge.present_count, docs)
    }

    fn check(&self, field: FieldReader) -> Result<()> {
        let count = self.read(field.file)?.iter().count() as u32;
        field.require(count == field.present_count(), "a wrong count of rows")
    }
}
