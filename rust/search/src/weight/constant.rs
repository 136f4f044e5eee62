//! Weights that give every match one score, and the simplest of their matchers.

use shoal_index::{DocId, SegmentReader};
use shoal_query::Field;

use super::{Shape, Weight, score_of};
use crate::scorer::{AllScorer, BoxedScorer, ConstantScorer, ListScorer, StoredBitsScorer};
use crate::{Explanation, Result};

/// A query that only matches, with no use for statistics.
pub trait Matcher: Send + Sync {
    /// Its matches in one segment, or `None` if there can be none. The scores are not used.
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>>;

    /// What a match has, for explanations: "a value of price in the range".
    fn describe(&self) -> String;

    fn matches_all(&self) -> bool {
        false
    }
}

/// Gives `score` to the matches of a matcher.
pub struct FilterWeight<M> {
    pub matcher: M,
    pub score: f32,
}

impl<M: Matcher> Weight for FilterWeight<M> {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let score = self.score;
        Ok(self
            .matcher
            .matches(reader)?
            .map(|inner| Box::new(ConstantScorer { inner, score }) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let score = score_of(self, reader, doc)?;
        Ok(score.map(|score| Explanation::leaf(score, self.matcher.describe())))
    }

    fn shape(&self) -> Shape<'_> {
        if self.matcher.matches_all() { Shape::All } else { Shape::Other }
    }
}

/// Gives `score` to the matches of another weight.
pub struct ConstantWeight {
    pub inner: Box<dyn Weight>,
    pub score: f32,
}

impl Weight for ConstantWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let score = self.score;
        Ok(self.inner.scorer(reader)?.map(|inner| Box::new(ConstantScorer { inner, score }) as _))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        Ok(score_of(self, reader, doc)?.map(|score| Explanation::leaf(score, "a constant score")))
    }
}

pub(super) struct Everything;

impl Matcher for Everything {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(Some(Box::new(AllScorer(reader.max_doc()))))
    }

    fn describe(&self) -> String {
        "every document".into()
    }

    fn matches_all(&self) -> bool {
        true
    }
}

pub(super) struct Nothing;

impl Matcher for Nothing {
    fn matches<'a>(&'a self, _reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(None)
    }

    fn describe(&self) -> String {
        "no document".into()
    }
}

pub(super) struct Exists(pub Field);

impl Matcher for Exists {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.0) else { return Ok(None) };
        Ok(Some(match field.present()? {
            Some(rows) => Box::new(StoredBitsScorer(rows, field.present_count())),
            None => Box::new(AllScorer(reader.max_doc())),
        }))
    }

    fn describe(&self) -> String {
        format!("any value of {}", self.0)
    }
}

pub(super) struct Ids(pub Vec<String>);

impl Matcher for Ids {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut hits = Vec::new();
        for id in &self.0 {
            hits.extend(reader.segment().find_id(id)?.map(|doc| (doc, 1.0)));
        }
        hits.sort_unstable_by_key(|hit| hit.0);
        hits.dedup();
        Ok((!hits.is_empty()).then(|| Box::new(ListScorer::new(hits)) as _))
    }

    fn describe(&self) -> String {
        "one of the ids".into()
    }
}
