//! Choosing between the postings of many terms and a scan of the field's column.

use shoal_index::{Column, FieldReader};

/// Rough costs, in units of one value of a vectorised scan.
pub(super) const OPEN_TERM: u64 = 150;
pub(super) const LOOK_UP_TERM: u64 = 1500;
pub(super) const TEST_ONE_ROW: u64 = 12;
const READ_POSTING: u64 = 8;
const TEST_ONE_OF_SEVERAL: u64 = 40;

/// How many rows `terms` of the field's terms are likely to have.
pub(super) fn likely_rows(field: &FieldReader, terms: u64) -> u64 {
    let all_terms = field.terms().map_or(1, |dictionary| dictionary.len().max(1));
    terms.saturating_mul(field.stats().total_term_freq) / all_terms
}

/// Whether scanning `column` for a range costs less than reading that range's `terms`.
pub(super) fn is_scan_quicker(field: &FieldReader, column: &Column, terms: u64) -> bool {
    let each = if column.is_single_valued() { 1 } else { TEST_ONE_OF_SEVERAL };
    let by_terms = terms * OPEN_TERM + likely_rows(field, terms) * READ_POSTING;
    terms > 2 && by_terms > column.numbers().len() as u64 * each
}
