//! Matching numbers: through their postings when few match, or else by scanning the column.

use std::ops::Bound;
use std::sync::Arc;

use shoal_index::{Column, FieldReader, SegmentReader};
use shoal_query::Field;

use super::{Matcher, TermUnion};
use crate::Result;
use crate::scorer::{BoxedScorer, ColumnScorer, InRange, InSet};

/// Rough costs, in units of one value of a vectorised scan.
const OPEN_TERM: u64 = 150;
const LOOK_UP_TERM: u64 = 1500;
const READ_POSTING: u64 = 8;
const TEST_ONE_ROW: u64 = 40;

/// The cost of scanning a column for a range.
fn scan_cost(column: &Column) -> u64 {
    column.numbers().len() as u64 * if column.dense().is_some() { 1 } else { TEST_ONE_ROW }
}

/// How many rows `terms` of the field's terms are likely to have.
fn likely_rows(field: &FieldReader, terms: u64) -> u64 {
    let all_terms = field.terms().map_or(1, |dictionary| dictionary.len().max(1));
    terms.saturating_mul(field.stats().total_term_freq) / all_terms
}

pub(super) struct NumberRange {
    pub field: Field,
    pub min: u64,
    pub max: u64,
}

impl NumberRange {
    /// How many distinct values in the range the field has, if it has a dictionary.
    fn count_terms(&self, field: &FieldReader) -> Result<Option<u64>> {
        let Some(terms) = field.terms() else { return Ok(None) };
        let mut cursor = terms.cursor();
        let mut below = |key: &[u8]| -> Result<u64> {
            Ok(if cursor.seek(key)? { cursor.ordinal() } else { terms.len() })
        };
        let start = below(&self.min.to_be_bytes())?;
        let end = below(&[&self.max.to_be_bytes()[..], &[0]].concat())?;
        Ok(Some(end.saturating_sub(start)))
    }
}

impl Matcher for NumberRange {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let (min, max, terms) = (self.min, self.max, self.count_terms(&field)?);
        let estimate = terms.map_or(reader.max_doc().into(), |terms| likely_rows(&field, terms));
        if terms.is_none_or(|terms| terms > 2)
            && let Some(column) = field.column()?
            && terms.is_none_or(|it| it * OPEN_TERM + estimate * READ_POSTING > scan_cost(&column))
        {
            return Ok(Some(Box::new(ColumnScorer {
                column,
                test: InRange { min, max },
                estimate,
            })));
        }
        let mut union = TermUnion::new(field, reader.max_doc());
        union.add_range((
            Bound::Included(&min.to_be_bytes()),
            Bound::Included(&max.to_be_bytes()),
        ))?;
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("a value of {} in the range", self.field)
    }
}

pub(super) struct NumberSet {
    pub field: Field,
    pub values: Arc<[u64]>,
}

impl Matcher for NumberSet {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let (count, rows) = (self.values.len() as u64, u64::from(reader.max_doc()));
        if (field.terms().is_none() || count * LOOK_UP_TERM > rows * TEST_ONE_ROW)
            && let Some(column) = field.column()?
        {
            let test = InSet(&self.values);
            return Ok(Some(Box::new(ColumnScorer { column, test, estimate: rows })));
        }
        let mut union = TermUnion::new(field, reader.max_doc());
        union.add_each(self.values.iter().map(|value| value.to_be_bytes()))?;
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("one of the values in {}", self.field)
    }
}
