//! Matching any of many terms, without scoring.

use std::ops::{Bound, Range, RangeBounds};

use shoal_index::{BitSet, DocId, FieldReader, Postings, SegmentReader, TermDictionary, TermInfo};
use shoal_query::{Field, TermRangeQuery, TermSetQuery};

use super::costs::{is_scan_quicker, likely_rows};
use crate::Result;
use crate::queries::boolean::BoolScorer;
use crate::scorer::{BitSetScorer, BoxedScorer, ColumnScorer, InRange, PostingsCursor};
use crate::weight::Matcher;

/// Up to this many lists are read as windows are asked for; more are read at once into a bitset.
const LAZY_LISTS: usize = 8;

/// Gathers terms of one field into a scorer of the rows that have any of them.
pub(super) struct TermUnion<'a> {
    field: FieldReader<'a>,
    max_doc: DocId,
    lists: Vec<Postings<'a>>,
    set: Option<BitSet>,
}

impl<'a> TermUnion<'a> {
    pub fn new(field: FieldReader<'a>, max_doc: DocId) -> Self {
        Self { field, max_doc, lists: Vec::new(), set: None }
    }

    pub fn add(&mut self, info: TermInfo) -> shoal_index::Result<()> {
        let postings = self.field.postings(info)?;
        if self.lists.len() < LAZY_LISTS {
            self.lists.push(postings);
        } else {
            postings.union_into(self.set.get_or_insert_with(|| BitSet::empty(self.max_doc)));
        }
        Ok(())
    }

    /// Adds those of `terms` that the field has.
    pub fn add_each<T: AsRef<[u8]>>(&mut self, terms: impl Iterator<Item = T>) -> Result<()> {
        let Some(dictionary) = self.field.terms() else { return Ok(()) };
        for term in terms {
            if let Some(info) = dictionary.get(term.as_ref())? {
                self.add(info)?;
            }
        }
        Ok(())
    }

    /// Adds the field's values between two bounds.
    pub fn add_range(&mut self, range: (Bound<&[u8]>, Bound<&[u8]>)) -> Result<()> {
        if let Some(digests) = self.field.digests()? {
            digests.for_each_in_range(range, |info| self.add(info))?;
        }
        let Some(mut cursor) = self.field.plain_terms()?.map(|terms| terms.cursor()) else {
            return Ok(());
        };
        let mut on_term = match range.0 {
            Bound::Included(lower) => cursor.seek(lower)?,
            Bound::Excluded(lower) => cursor.seek(&[lower, &[0]].concat())?,
            Bound::Unbounded => cursor.advance()?,
        };
        while on_term && RangeBounds::<[u8]>::contains(&range, cursor.term()) {
            self.add(cursor.info())?;
            on_term = cursor.advance()?;
        }
        Ok(())
    }

    /// `None` if no term was added.
    pub fn finish(self) -> Option<BoxedScorer<'a>> {
        if let Some(mut set) = self.set {
            self.lists.iter().for_each(|postings| postings.union_into(&mut set));
            return Some(Box::new(BitSetScorer::new(set)));
        }
        let cursor = |postings| Box::new(PostingsCursor::new(postings)) as BoxedScorer;
        let mut cursors: Vec<_> = self.lists.into_iter().map(cursor).collect();
        match cursors.len() {
            0 | 1 => cursors.pop(),
            _ => Some(Box::new(BoolScorer::new(Vec::new(), Vec::new(), cursors, Vec::new(), 1))),
        }
    }
}

pub(crate) struct TermSet {
    field: Field,
    terms: Vec<Vec<u8>>,
}

impl TermSet {
    pub fn new(TermSetQuery { field, terms }: &TermSetQuery) -> Self {
        let mut terms = terms.to_vec();
        terms.sort_unstable();
        terms.dedup();
        Self { field: field.clone(), terms }
    }
}

impl Matcher for TermSet {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let mut union = TermUnion::new(field, reader.max_doc());
        union.add_each(self.terms.iter())?;
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("one of the terms in {}", self.field)
    }
}

fn ordinals_within(
    terms: TermDictionary,
    lower: Bound<&[u8]>,
    upper: Bound<&[u8]>,
) -> Result<Range<u64>> {
    let mut cursor = terms.cursor();
    // How many terms are below `key` followed by `more`.
    let mut below = |key: &[u8], more: &[u8]| -> Result<u64> {
        Ok(if cursor.seek(&[key, more].concat())? { cursor.ordinal() } else { terms.len() })
    };
    let start = match lower {
        Bound::Included(key) => below(key, &[])?,
        Bound::Excluded(key) => below(key, &[0])?,
        Bound::Unbounded => 0,
    };
    let end = match upper {
        Bound::Included(key) => below(key, &[0])?,
        Bound::Excluded(key) => below(key, &[])?,
        Bound::Unbounded => terms.len(),
    };
    Ok(start..end)
}

impl Matcher for TermRangeQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let [lower, upper] =
            [&self.lower, &self.upper].map(|bound| bound.as_ref().map(Vec::as_slice));
        if let Some(terms) = field.terms().filter(|_| field.kind().has_ordinals())
            && let Some(column) = field.column()?
            && field.digests()?.is_none()
        {
            let Range { start, end } = ordinals_within(terms, lower, upper)?;
            if is_scan_quicker(&field, &column, end.saturating_sub(start)) {
                let (test, estimate) =
                    (InRange { min: start, max: end - 1 }, likely_rows(&field, end - start));
                return Ok(Some(Box::new(ColumnScorer { column, test, estimate })));
            }
        }
        let mut union = TermUnion::new(field, reader.max_doc());
        union.add_range((lower, upper))?;
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("a term of {} in the range", self.field)
    }
}
