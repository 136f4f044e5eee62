//! The weight of a bool query.

use shoal_index::{DocId, Postings, SegmentReader};
use shoal_query::BoolQuery;

use super::BoolScorer;
use crate::queries::term::TermWeight;
use crate::scorer::{AllScorer, BoxedScorer};
use crate::weight::{FastPath, Weight, add_all_lists, explanations, scorers};
use crate::{Binder, Explanation, Result};

pub struct BoolWeight {
    pub must: Vec<Box<dyn Weight>>,
    pub should: Vec<Box<dyn Weight>>,
    pub filter: Vec<Box<dyn Weight>>,
    pub must_not: Vec<Box<dyn Weight>>,
    /// How many `should` clauses must match: at least 1 if there is no `must` or `filter` clause.
    pub minimum_should_match: usize,
}

fn terms(clauses: &[Box<dyn Weight>]) -> Option<Vec<&TermWeight>> {
    let fast_paths = clauses.iter().map(|clause| clause.fast_path());
    fast_paths
        .map(|fast_path| if let FastPath::Term(term) = fast_path { Some(term) } else { None })
        .collect()
}

impl BoolWeight {
    pub fn bind(binder: &mut Binder, query: &BoolQuery, boost: f32) -> Result<Self> {
        let required = !query.must.is_empty() || !query.filter.is_empty();
        Ok(Self {
            must: binder.bind_all(&query.must, boost)?,
            should: binder.bind_all(&query.should, boost)?,
            filter: binder.bind_filters(&query.filter)?,
            must_not: binder.bind_filters(&query.must_not)?,
            minimum_should_match: query.minimum_should_match.max((!required).into()),
        })
    }

    /// Matches the rows that pass the `filter` and `must_not` clauses; `None` if none can.
    pub fn filter_scorer<'a>(
        &'a self,
        reader: &'a SegmentReader,
    ) -> Result<Option<BoxedScorer<'a>>> {
        let mut filter = scorers(&self.filter, reader)?;
        if filter.len() < self.filter.len() {
            return Ok(None);
        }
        if filter.is_empty() {
            filter.push(Box::new(AllScorer(reader.max_doc())));
        }
        let excluded = scorers(&self.must_not, reader)?;
        Ok(Some(Box::new(BoolScorer::new(Vec::new(), filter, Vec::new(), excluded, 0))))
    }

    /// The fast path of the `must` and `should` clauses alone.
    fn scoring_fast_path(&self) -> Option<FastPath<'_>> {
        match (&self.must[..], &self.should[..], self.minimum_should_match) {
            ([only], [], 0) | ([], [only], 1) => Some(only.fast_path()),
            ([_, ..], [], 0) => terms(&self.must).map(FastPath::Conjunction),
            ([], [_, ..], 1) => terms(&self.should).map(FastPath::Disjunction).or_else(|| {
                let has_word = self
                    .should
                    .iter()
                    .any(|clause| matches!(clause.fast_path(), FastPath::Word(_)));
                has_word.then_some(FastPath::AnyWord(&self.should))
            }),
            ([], [_, ..], all) if all == self.should.len() => {
                terms(&self.should).map(FastPath::Conjunction)
            }
            _ => None,
        }
    }
}

impl Weight for BoolWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let (mut must, filter) = (scorers(&self.must, reader)?, scorers(&self.filter, reader)?);
        if must.len() < self.must.len() || filter.len() < self.filter.len() {
            return Ok(None);
        }
        let mut should = scorers(&self.should, reader)?;
        if should.len() < self.minimum_should_match {
            return Ok(None);
        }
        let excluded = scorers(&self.must_not, reader)?;
        if must.len() + should.len() == 1 && filter.is_empty() && excluded.is_empty() {
            return Ok(must.pop().or_else(|| should.pop()));
        }
        Ok(Some(Box::new(BoolScorer::new(
            must,
            filter,
            should,
            excluded,
            self.minimum_should_match,
        ))))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let explain = |clauses| explanations(clauses, reader, doc);
        let (must, should, filter) =
            (explain(&self.must)?, explain(&self.should)?, explain(&self.filter)?);
        if must.len() < self.must.len()
            || filter.len() < self.filter.len()
            || should.len() < self.minimum_should_match
            || !explain(&self.must_not)?.is_empty()
        {
            return Ok(None);
        }
        let unscored = |clause| {
            let factors = vec![Explanation::leaf(0.0, "a filter does not score"), clause];
            Explanation::new(0.0, "the product of", factors)
        };
        let parts: Vec<_> =
            must.into_iter().chain(should).chain(filter.into_iter().map(unscored)).collect();
        let sum = parts.iter().fold(0.0, |sum, part| sum + f64::from(part.value));
        Ok(Some(Explanation::new(sum as f32, "the sum of", parts)))
    }

    fn add_lists<'a>(
        &self,
        reader: &'a SegmentReader,
        lists: &mut Vec<Postings<'a>>,
    ) -> Result<bool> {
        let is_union = self.minimum_should_match == 1
            && [&self.must, &self.filter, &self.must_not].iter().all(|clauses| clauses.is_empty());
        Ok(is_union && add_all_lists(&self.should, reader, lists)?)
    }

    fn fast_path(&self) -> FastPath<'_> {
        match self.scoring_fast_path() {
            None | Some(FastPath::All) => FastPath::None,
            Some(fast_path) if self.filter.is_empty() && self.must_not.is_empty() => fast_path,
            Some(FastPath::Filtered(..) | FastPath::None) => FastPath::None,
            Some(fast_path) => FastPath::Filtered(Box::new(fast_path), self),
        }
    }
}
