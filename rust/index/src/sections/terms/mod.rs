//! The term dictionary: a field's terms in byte order, each with its ordinal and its postings.
//!
//! ```text
//! block = postings_start:varint entry*             32 terms, whose postings lie end to end
//! entry = shared:varint suffix_length:varint suffix info
//! info  = (doc << 1 | 1):varint                    the only document, if there are no frequencies
//!       | (doc_freq << 1):varint postings_length:varint
//! table = (start:u64 length:u32)*                  one a block
//! index = an FST from separators to block numbers
//! ```
//!
//! After `sea`, the term `seal` is stored as `03 01 6C`. A block's separator is the shortest prefix
//! of its first term that is above the term before it. The FST so holds one short key in 32, which
//! makes it small and quick to build, while the blocks give terms by ordinal, which it could not.

mod check;
mod cursor;
mod digests;
mod global_ordinals;
mod intersect;
mod lookup;
mod merge;
mod reader;
mod scan;
mod writer;

use std::io::Write;

pub use cursor::TermCursor;
pub use digests::{DigestEntry, Digests, ValueOrder};
pub use global_ordinals::{GlobalOrdinals, ShardTerms};
pub use lookup::look_up;
use reader::Entries;
pub use reader::TermDictionary;
pub use scan::{Prefilter, Verdict};
use serde::{Deserialize, Serialize};
use shoal_base::Memo;
pub(crate) use writer::TermsWriter;

use super::FieldSection;
use crate::file::{FileWriter, Span};
use crate::merge::FieldMerge;
use crate::{DocId, FieldReader, Result};

const BLOCK_TERMS: u64 = 32;
const TABLE_ENTRY: usize = 12;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TermsLayout {
    count: u64,
    table: Span,
    /// The FST, which is absent when there is only one block.
    index: Option<Span>,
    #[serde(skip)]
    global_ordinals: Memo<GlobalOrdinals>,
}

impl FieldSection for TermsLayout {
    fn merge<W: Write>(out: &mut FileWriter<W>, merge: &mut FieldMerge) -> Result<Option<Self>> {
        merge.kind.has_terms().then(|| merge::merge_terms(out, merge)).transpose()
    }

    fn check(&self, field: FieldReader) -> Result<()> {
        check::check_terms(self, field)
    }
}

/// A term's entry in the dictionary.
#[derive(Clone, Copy, Debug)]
pub struct TermInfo {
    /// The number of rows that have the term, deleted ones included.
    pub doc_freq: u32,
    pub(crate) place: Place,
}

/// Where a term's postings are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Inline(DocId),
    File(Span),
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
