//! Norms: the length of a field in each row, which BM25 needs.
//!
//! ```text
//! norms = norm:u8*          one a row, by `encode_length`; 0 for a row without the field
//! ```

mod length;

use std::io::Write;

pub use length::{decode_length, encode_length};
use serde::{Deserialize, Serialize};

use super::FieldSection;
use crate::file::{File, FileWriter, Span};
use crate::merge::FieldMerge;
use crate::{FieldReader, Result};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct NormsLayout(Span);

pub(crate) fn write_norms<W: Write>(out: &mut FileWriter<W>, norms: &[u8]) -> Result<NormsLayout> {
    out.write(norms).map(NormsLayout)
}

impl NormsLayout {
    #[inline]
    pub fn read(self, file: &File) -> Result<&[u8]> {
        file.read(self.0)
    }
}

impl FieldSection for NormsLayout {
    fn merge<W: Write>(out: &mut FileWriter<W>, merge: &mut FieldMerge) -> Result<Option<Self>> {
        if !merge.kind.has_norms() {
            return Ok(None);
        }
        let mut merged = vec![0; merge.segment.max_doc as usize];
        for input in &merge.inputs {
            let norms = input.field.norms()?.unwrap_or_default();
            input.rows().for_each(|doc| merged[input.new_doc(doc) as usize] = norms[doc as usize]);
        }
        write_norms(out, merge.norms.insert(merged)).map(Some)
    }

    fn check(&self, field: FieldReader) -> Result<()> {
        let count = self.read(field.file)?.len();
        field.require(count == field.segment.max_doc() as usize, "a wrong number of norms")
    }
}
