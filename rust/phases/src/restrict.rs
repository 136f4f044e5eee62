//! What narrows a search beyond its query: `min_score`, `slice`, `terminate_after` and `timeout`.
//!
//! They are a weight around the query's, so ranking, counting and aggregating all see them alike.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::Value;
use shoal_base::Options;
use shoal_index::{Column, DocId, END, Postings, SegmentReader, WINDOW};
use shoal_mapping::Encoding;
use shoal_search::scorer::BoxedScorer;
use shoal_search::weight::FastPath;
use shoal_search::{Explanation, Mask, Scorer, Scores, Weight, for_each_window};

use crate::{Error, IndexScope, Result};

/// One of `max` disjoint parts of the documents, chosen by a hash of the id or of a number.
#[derive(Clone, PartialEq)]
pub(crate) struct Slice {
    id: u32,
    max: u32,
    field: Option<String>,
    /// The encoding that the index's mapping gives the field.
    mapped: Encoding,
}

impl Slice {
    pub fn parse(slice: &Value) -> Result<Self> {
        let mut options = Options::new("slice", slice)?;
        let id = options.count("id", 0)?.ok_or_else(|| options.missing("id"))?;
        let max = options.count("max", 0)?.ok_or_else(|| options.missing("max"))?;
        let field = options.text("field")?.filter(|field| field != "_id").map(Into::into);
        options.finish()?;
        if max < 2 || id >= max {
            return Err(Error::illegal_argument(
                "[max] of [slice] must be at least 2, and more than [id]",
            ));
        }
        Ok(Self { id, max, field, mapped: Encoding::Signed })
    }

    pub fn check(&self, index: &IndexScope) -> Result<()> {
        if let Some(name) = &self.field
            && !index
                .mapping
                .field(name)
                .is_some_and(|field| field.doc_values && field.kind.is_number())
        {
            let reason = format!(
                "the [field] of [slice] must be a number with doc values, and [{name}] is not"
            );
            return Err(Error::illegal_argument(reason));
        }
        index.settings.slices.check("[max] of [slice]", self.max as usize)
    }

    pub fn in_index(&self, index: &IndexScope) -> Self {
        let field = self.field.as_ref().and_then(|name| index.mapping.field(name));
        let mapped = field.and_then(|field| field.kind.encoding()).unwrap_or(self.mapped);
        Self { mapped, ..self.clone() }
    }

    fn contains(&self, bytes: &[u8]) -> bool {
        // A checksum is linear, so its low bits alone would keep the patterns of regular ids.
        let hash = crc32fast::hash(bytes).wrapping_mul(0x9e37_79b1);
        (u64::from(hash) * u64::from(self.max)) >> 32 == u64::from(self.id)
    }
}

pub(crate) struct Restricted {
    inner: Box<dyn Weight>,
    min_score: Option<f32>,
    slice: Option<Slice>,
    deadline: Option<Instant>,
    timed_out: AtomicBool,
    /// After `terminate_after`: by segment id, the first row left out. Other segments have none in.
    ends: Option<Vec<(u128, DocId)>>,
}

impl Restricted {
    pub fn new(
        inner: Box<dyn Weight>,
        min_score: Option<f32>,
        slice: Option<Slice>,
        deadline: Option<Instant>,
    ) -> Self {
        Self { inner, min_score, slice, deadline, timed_out: AtomicBool::new(false), ends: None }
    }

    /// Leaves out every match after the first `count`, and says whether there was one.
    pub fn terminate_after(&mut self, count: u64, segments: &[Arc<SegmentReader>]) -> Result<bool> {
        let (mut left, mut ends) = (count as usize, Vec::new());
        for reader in segments {
            let mut end = END;
            for_each_window(self, reader, false, |base, mask, _| {
                if let Some(first_out) = mask.iter().nth(left) {
                    end = base + first_out as DocId;
                    return ControlFlow::Break(());
                }
                left -= mask.count() as usize;
                ControlFlow::Continue(())
            })?;
            ends.push((reader.segment().id(), end));
            if end != END {
                self.ends = Some(ends);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Puts another query under the same restrictions.
    pub fn replace(&mut self, inner: Box<dyn Weight>) {
        self.inner = inner;
    }

    /// Whether matches were left out because the time was up.
    pub fn timed_out(&self) -> bool {
        self.timed_out.load(Ordering::Relaxed)
    }

    fn is_late(&self) -> bool {
        let late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if late {
            self.timed_out.store(true, Ordering::Relaxed);
        }
        late
    }

    fn is_idle(&self) -> bool {
        self.min_score.is_none() && self.slice.is_none() && self.ends.is_none()
    }
}

impl Weight for Restricted {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        if self.is_idle() && self.deadline.is_none() {
            return self.inner.scorer(reader);
        }
        let end = self.ends.as_ref().map_or(END, |ends| {
            ends.iter().find(|(id, _)| *id == reader.segment().id()).map_or(0, |(_, end)| *end)
        });
        if end == 0 || self.is_late() {
            return Ok(None);
        }
        let Some(inner) = self.inner.scorer(reader)? else { return Ok(None) };
        let field =
            self.slice.as_ref().and_then(|slice| reader.segment().field(slice.field.as_ref()?));
        let column = field.map(|field| field.column()).transpose()?.flatten();
        let encoding =
            field.zip(self.slice.as_ref()).map(|(own, slice)| own.encoding(slice.mapped));
        let column = column.zip(encoding);
        if self.slice.is_some() {
            // A scorer cannot fail, so damage to the ids has to be found now.
            (0..reader.max_doc())
                .step_by(WINDOW)
                .try_for_each(|doc| reader.segment().doc_id(doc).map(drop))?;
        }
        Ok(Some(Box::new(RestrictedScorer { limits: self, inner, reader, column, end })))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        self.inner.explain(reader, doc)
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        Ok(self.is_idle() && !self.is_late() && self.inner.add_lists(reader, lists)?)
    }

    /// A specialised algorithm is seldom slow, so once started it finishes or is dropped whole.
    fn fast_path(&self) -> FastPath<'_> {
        match self.inner.fast_path() {
            FastPath::Filtered(..) if self.deadline.is_some() => FastPath::None,
            fast_path if self.is_idle() && !self.is_late() => fast_path,
            _ => FastPath::None,
        }
    }
}

struct RestrictedScorer<'a> {
    limits: &'a Restricted,
    inner: BoxedScorer<'a>,
    reader: &'a SegmentReader,
    /// The column of the slice's field, with its encoding in this segment.
    column: Option<(Column<'a>, Encoding)>,
    end: DocId,
}

impl RestrictedScorer<'_> {
    fn narrow(&self, base: DocId, mask: &mut Mask) {
        if self.limits.is_late() {
            return mask.clear();
        }
        if self.end < base + WINDOW as DocId {
            mask.retain(|at| base + (at as DocId) < self.end);
        }
        if let Some(slice) = &self.limits.slice {
            mask.retain(|at| {
                let doc = base + at as DocId;
                // The number is hashed, and not its code, which changes when the field widens.
                match self.column.and_then(|(column, own)| Some(own.to_f64(column.first(doc)?))) {
                    Some(value) => slice.contains(&value.to_le_bytes()),
                    None => slice
                        .contains(self.reader.segment().doc_id(doc).unwrap_or_default().as_bytes()),
                }
            });
        }
    }
}

impl Scorer for RestrictedScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        if target >= self.end || self.limits.timed_out() {
            END
        } else {
            self.inner.next_candidate(target)
        }
    }

    fn cost(&self) -> u64 {
        self.inner.cost()
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        if self.limits.min_score.is_some() {
            return self.score(base, mask, &mut [0.0; WINDOW]);
        }
        if !self.limits.timed_out() {
            self.inner.matches(base, mask);
        }
        self.narrow(base, mask);
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        if !self.limits.timed_out() {
            self.inner.score(base, mask, scores);
        }
        self.narrow(base, mask);
        if let Some(min_score) = self.limits.min_score {
            mask.retain(|at| scores[at] >= min_score);
        }
    }

    fn max_score(&self) -> f32 {
        self.inner.max_score()
    }

    fn prune(&mut self, base: DocId, mask: &mut Mask, floor: f64) {
        self.inner.prune(base, mask, floor);
    }
}
