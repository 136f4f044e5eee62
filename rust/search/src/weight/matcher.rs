//! The weight of a query that only matches, and so gives every match one score.

use shoal_index::{DocId, SegmentReader};

use super::{FastPath, Weight, score_of};
use crate::scorer::{BoxedScorer, ConstantScorer};
use crate::{Explanation, Result};

/// A query that only matches, with no use for statistics.
pub trait Matcher: Send + Sync {
    /// The query's matches in one segment, or `None` if there can be none. The scores are not used.
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>>;

    /// Describes a match for explanations, as in "a value of price in the range".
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

    fn fast_path(&self) -> FastPath<'_> {
        if self.matcher.matches_all() { FastPath::All } else { FastPath::None }
    }
}
