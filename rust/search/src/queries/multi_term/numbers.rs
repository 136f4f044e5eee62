//! Matching numbers: through their postings when few match, or else by scanning the column.

use std::borrow::Cow;
use std::ops::Bound;
use std::sync::Arc;

use shoal_index::{FieldReader, SegmentReader};
use shoal_query::{NumberRangeQuery, NumberSetQuery};

use super::costs::{LOOK_UP_TERM, TEST_ONE_ROW, is_scan_quicker, likely_rows};
use super::term_sets::TermUnion;
use crate::Result;
use crate::scorer::{BoxedScorer, ColumnScorer, InRange, InSet};
use crate::weight::Matcher;

/// How many distinct values in `min..=max` the field has, if it has a dictionary.
fn count_terms(field: &FieldReader, min: u64, max: u64) -> Result<Option<u64>> {
    let Some(terms) = field.terms() else { return Ok(None) };
    let mut cursor = terms.cursor();
    let mut below = |key: &[u8]| -> Result<u64> {
        Ok(if cursor.seek(key)? { cursor.ordinal() } else { terms.len() })
    };
    let start = below(&min.to_be_bytes())?;
    let end = below(&[&max.to_be_bytes()[..], &[0]].concat())?;
    Ok(Some(end.saturating_sub(start)))
}

impl Matcher for NumberRangeQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let range = field.encoding(self.encoding).range_within(self.encoding, self.min, self.max);
        let Some((min, max)) = range else { return Ok(None) };
        let terms = count_terms(&field, min, max)?;
        let estimate = terms.map_or(reader.max_doc().into(), |terms| likely_rows(&field, terms));
        if terms.is_none_or(|terms| terms > 2)
            && let Some(column) = field.column()?
            && terms.is_none_or(|terms| is_scan_quicker(&field, &column, terms))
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

impl Matcher for NumberSetQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let values: Cow<[u64]> = match field.encoding(self.encoding) {
            stored if stored == self.encoding => Cow::Borrowed(&self.values),
            stored => {
                let held = |&code: &u64| self.encoding.convert_exactly(code, stored);
                self.values.iter().filter_map(held).collect()
            }
        };
        let (count, rows) = (values.len() as u64, u64::from(reader.max_doc()));
        if (field.terms().is_none() || count * LOOK_UP_TERM > rows * TEST_ONE_ROW)
            && let Some(column) = field.column()?
        {
            let test = InSet::new(values);
            return Ok(Some(Box::new(ColumnScorer { column, test, estimate: rows })));
        }
        let mut union = TermUnion::new(field, reader.max_doc());
        union.add_each(values.iter().map(|value| value.to_be_bytes()))?;
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("one of the values in {}", self.field)
    }
}

/// Whether any segment's least and greatest value leave room for one in the range.
pub(crate) fn may_have_range(
    range: &NumberRangeQuery,
    segments: &[Arc<SegmentReader>],
) -> Result<bool> {
    let NumberRangeQuery { ref field, encoding, min, max } = *range;
    for field in segments.iter().filter_map(|reader| reader.segment().field(field)) {
        let Some(column) = field.column()? else { return Ok(true) };
        let mapped = |code| field.encoding(encoding).convert(code, encoding);
        let overlaps = |(least, greatest)| mapped(least) <= max && min <= mapped(greatest);
        if column.bounds().is_some_and(overlaps) {
            return Ok(true);
        }
    }
    Ok(false)
}
