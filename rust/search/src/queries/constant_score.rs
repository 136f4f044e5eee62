//! The `constant_score` query.

use shoal_index::{DocId, Postings, SegmentReader};

use crate::scorer::{BoxedScorer, ConstantScorer};
use crate::weight::score_of;
use crate::{Explanation, Result, Weight};

/// Gives `score` to the matches of another weight.
pub(super) struct ConstantWeight {
    pub inner: Box<dyn Weight>,
    pub score: f32,
}

impl Weight for ConstantWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let score = self.score;
        Ok(self.inner.scorer(reader)?.map(|inner| Box::new(ConstantScorer { inner, score }) as _))
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        self.inner.add_lists(reader, lists)
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        Ok(score_of(self, reader, doc)?.map(|score| Explanation::leaf(score, "a constant score")))
    }
}
