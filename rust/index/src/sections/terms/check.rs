//! Checking that terms are sorted and can be found, and that the field's statistics count them.

use super::{TermDictionary, TermsLayout};
use crate::sections::postings::check_postings;
use crate::{BitSet, FieldReader, FieldStats, Result};

pub(super) fn check_terms(layout: &TermsLayout, field: FieldReader) -> Result<()> {
    let terms = TermDictionary::new(field.file, layout);
    let (mut cursor, mut last) = (terms.cursor(), Vec::new());
    let (mut with_terms, mut total_term_freq) = (BitSet::empty(field.segment.max_doc()), 0);
    while cursor.advance()? {
        field.require(cursor.ordinal() == 0 || *last < *cursor.term(), "terms out of order")?;
        cursor.term().clone_into(&mut last);
        let found = terms.get(&last)?.map(|info| info.doc_freq);
        field.require(found == Some(cursor.info().doc_freq), "a term that its index misses")?;
        total_term_freq += check_postings(field, cursor.info(), &mut with_terms)?;
    }
    let stats = FieldStats { doc_count: with_terms.count().into(), total_term_freq };
    field.require(stats == field.stats(), "wrong statistics")
}
