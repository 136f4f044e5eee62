//! Finding the rows whose value in one field can still put them on a page that is ordered by it.
//!
//! The caller states a range of values, and narrows it as its page fills. Rows come first from the
//! postings of the best terms in the range, which costs about as much as the page. If a selective
//! query or a common value uses up the allowance of postings, the rest of the range is a filter on
//! the column, which skips blocks by their least and greatest value.

use std::cmp::Ordering;

use shoal_base::cancel;
use shoal_index::{
    BLOCK, Column, DocId, FieldKind, FieldReader, RankedBits, SegmentReader, TermCursor, TermInfo,
    WINDOW,
};

use crate::scorer::{ColumnScorer, InRange};
use crate::{Mask, Result, Scorer};

/// Reading one posting and testing it against a query costs about as much as scanning this many
/// rows of a column that has one value in each row, or of any other column.
const DENSE_ROWS_PER_POSTING: u64 = 256;
const SPARSE_ROWS_PER_POSTING: u64 = 16;

/// The least and the greatest of some stored codes, or `None` for no codes.
type Codes = Option<(u64, u64)>;

/// As a [`Scorer`], it matches at least the competitive rows that `next_batch` has not given.
pub struct CompetitiveRows<'a> {
    reader: &'a SegmentReader,
    field: Option<(FieldReader<'a>, Column<'a>)>,
    present: Option<RankedBits<'a>>,
    descending: bool,
    all: Codes,
    /// The codes whose postings were not read.
    unread: Codes,
    /// Those of them that are competitive.
    codes: Codes,
    /// Whether rows without a value are competitive.
    missing: bool,
    postings_read: u64,
    /// The rows of the batches, in order, if a row can have several values.
    given: Vec<DocId>,
}

impl<'a> CompetitiveRows<'a> {
    /// At first every row is competitive. Without a field, no row has a value.
    pub fn new(
        reader: &'a SegmentReader,
        field: Option<FieldReader<'a>>,
        descending: bool,
    ) -> Result<Self> {
        let column = field.map(|field| field.column()).transpose()?.flatten();
        let all = column.and_then(|column| column.bounds());
        Ok(Self {
            reader,
            field: field.zip(column),
            present: field.map(|field| field.present()).transpose()?.flatten(),
            descending,
            all,
            unread: all,
            codes: all,
            missing: true,
            postings_read: 0,
            given: Vec::new(),
        })
    }

    /// `place` tells whether a stored code comes before, within or after the competitive range, in
    /// the page's order. That order must be the codes', except among codes within `slack` of each
    /// other.
    pub fn restrict(&mut self, place: impl Fn(u64) -> Ordering, slack: u64, missing: bool) {
        self.missing = missing && self.field.is_none_or(|(_, column)| column.dense().is_none());
        self.codes = self.unread.and_then(|(least, greatest)| {
            let (least, end) = (u128::from(least), u128::from(greatest) + 1);
            let first_where = |test: fn(Ordering) -> bool| {
                let (mut low, mut high) = (least, end);
                while low < high {
                    let middle = low.midpoint(high);
                    let order = place(middle as u64);
                    let found = test(if self.descending { order.reverse() } else { order });
                    if found { high = middle } else { low = middle + 1 }
                }
                low
            };
            let from = first_where(Ordering::is_ge).saturating_sub(slack.into()).max(least);
            let to = (first_where(Ordering::is_gt) + u128::from(slack)).min(end);
            (from < to).then(|| (from as u64, (to - 1) as u64))
        });
    }

    /// Whether no competitive row is left.
    pub fn is_exhausted(&self) -> bool {
        self.codes.is_none() && !self.missing
    }

    /// A number that is smaller for a window with a better value.
    pub fn promise(&self, base: DocId) -> u64 {
        let numbers = self.field.and_then(|(_, column)| column.dense());
        let block = numbers.map(|numbers| numbers.block(base as usize / WINDOW));
        block.map_or(0, |block| if self.descending { !block.max } else { block.min })
    }

    /// The matches of `query` that have the next best values, in row order. It is `None` once a
    /// scan is the cheaper way to fill a page of `size` rows.
    pub fn next_batch(
        &mut self,
        query: &mut dyn Scorer,
        size: usize,
    ) -> Result<Option<Vec<DocId>>> {
        let (Some((field, column)), Some(codes)) = (self.field, self.codes) else {
            return Ok(None);
        };
        let (rows, size) = (u64::from(self.reader.max_doc()), size as u64);
        let per_posting =
            if column.dense().is_some() { DENSE_ROWS_PER_POSTING } else { SPARSE_ROWS_PER_POSTING };
        let allowance = (rows / per_posting + 4 * size).min(rows / 4);
        let left = allowance.saturating_sub(self.postings_read);
        let expected = size.saturating_mul(rows) / query.cost().clamp(1, rows);
        if expected > allowance || left == 0 {
            return Ok(None);
        }
        let wanted = (expected + 1).max(self.postings_read).min(left);
        let mut docs = Vec::new();
        for (code, info) in self.best_terms(field, codes, wanted)? {
            if docs.len() as u64 >= wanted || docs.len() as u64 + u64::from(info.doc_freq) > left {
                break;
            }
            let (postings, mut block) = (field.postings(info)?, [0; BLOCK]);
            for index in 0..postings.block_count() {
                cancel::check();
                let count = postings.decode_docs(index, &mut block);
                docs.extend(&block[..count]);
            }
            (self.unread, self.codes) = (self.past(self.unread, code), self.past(self.codes, code));
        }
        if docs.is_empty() {
            return Ok(None);
        }
        self.postings_read += docs.len() as u64;
        docs.sort_unstable();
        if !column.is_single_valued() {
            docs.dedup();
            docs.retain(|doc| self.given.binary_search(doc).is_err());
            self.given.extend(&docs);
            self.given.sort();
        }
        Ok(Some(self.matching(query, &docs)))
    }

    /// The code and the entry of up to `count` terms within `codes`, best first.
    fn best_terms(
        &self,
        field: FieldReader,
        (least, greatest): (u64, u64),
        count: u64,
    ) -> Result<Vec<(u64, TermInfo)>> {
        let Some(terms) = field.terms() else { return Ok(Vec::new()) };
        let (mut cursor, numbers) =
            (terms.cursor(), matches!(field.kind(), FieldKind::Numbers { .. }));
        let mut ordinal_of = |code: Option<u64>| -> Result<u64> {
            Ok(match code {
                Some(ordinal) if !numbers => ordinal,
                Some(code) if cursor.seek(&code.to_be_bytes())? => cursor.ordinal(),
                _ => terms.len(),
            })
        };
        let (start, end) = (ordinal_of(Some(least))?, ordinal_of(greatest.checked_add(1))?);
        let count = count.min(end - start);
        let first = if self.descending { end - count } else { start };
        let code = |term: &TermCursor| match term.term().first_chunk() {
            Some(bytes) if numbers => u64::from_be_bytes(*bytes),
            _ => term.ordinal(),
        };
        let (mut cursor, mut best) = (terms.cursor(), Vec::new());
        for ordinal in first..first + count {
            cancel::check();
            cursor.seek_ordinal(ordinal)?;
            best.push((code(&cursor), cursor.info()));
        }
        if self.descending {
            best.reverse();
        }
        Ok(best)
    }

    /// The part of `codes` that comes after `code`, which is among them.
    fn past(&self, codes: Codes, code: u64) -> Codes {
        let (least, greatest) = codes?;
        match self.descending {
            true => (least < code).then(|| (least, code - 1)),
            false => (code < greatest).then(|| (code + 1, greatest)),
        }
    }

    fn matching(&self, query: &mut dyn Scorer, docs: &[DocId]) -> Vec<DocId> {
        let (mut found, searchable) = (Vec::new(), self.reader.searchable());
        for run in docs.chunk_by(|a, b| *a as usize / WINDOW == *b as usize / WINDOW) {
            let (base, mut mask) = (run[0] - run[0] % WINDOW as DocId, Mask::EMPTY);
            let live = run.iter().filter(|&&doc| searchable.is_none_or(|rows| rows.contains(doc)));
            live.for_each(|doc| mask.insert((doc - base) as usize));
            cancel::check();
            query.matches(base, &mut mask);
            found.extend(run.iter().filter(|&doc| mask.contains((doc - base) as usize)));
        }
        found
    }
}

impl Scorer for CompetitiveRows<'_> {
    /// The vector scan of a window costs as much as testing about a thirtieth of its rows.
    fn cost(&self) -> u64 {
        let scans = self.field.is_some_and(|(_, column)| column.dense().is_some());
        u64::from(self.reader.max_doc()) / if scans { 32 } else { 1 }
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let Some((_, column)) = self.field.filter(|_| self.codes != self.all) else { return };
        match (self.codes, self.present) {
            (Some((min, max)), _) if !self.missing => {
                ColumnScorer { column, test: InRange { min, max }, estimate: 0 }
                    .matches(base, mask);
            }
            (None, _) if !self.missing => mask.clear(),
            (None, Some(present)) if column.is_single_valued() => {
                mask.and_not(&Mask(present.window(base).map(u64::from_le_bytes)));
            }
            (codes, _) => mask.retain(|offset| {
                let mut values = column.values(base + offset as DocId);
                let within = |code| codes.is_some_and(|(min, max)| (min..=max).contains(&code));
                values.len() == 0 || values.any(within)
            }),
        }
        if !self.given.is_empty() {
            mask.retain(|offset| self.given.binary_search(&(base + offset as DocId)).is_err());
        }
    }
}
