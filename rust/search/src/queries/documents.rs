//! Queries that select documents without reading a term: all, none, by id and by having a field.

use shoal_index::SegmentReader;
use shoal_query::{ExistsQuery, IdsQuery};

use crate::Result;
use crate::scorer::{AllScorer, BoxedScorer, ListScorer, StoredBitsScorer};
use crate::weight::Matcher;

pub(super) struct MatchAll;

impl Matcher for MatchAll {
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

pub(super) struct MatchNone;

impl Matcher for MatchNone {
    fn matches<'a>(&'a self, _reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        Ok(None)
    }

    fn describe(&self) -> String {
        "no document".into()
    }
}

impl Matcher for ExistsQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        Ok(Some(match field.present()? {
            Some(rows) => Box::new(StoredBitsScorer(rows, field.present_count())),
            None => Box::new(AllScorer(reader.max_doc())),
        }))
    }

    fn describe(&self) -> String {
        format!("any value of {}", self.field)
    }
}

impl Matcher for IdsQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut hits = Vec::new();
        for id in &self.ids {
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
