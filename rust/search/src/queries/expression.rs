//! Matching the rows for which an expression is true.

use shoal_index::{DocId, SegmentReader};
use shoal_query::expression::ExpressionQuery;
use shoal_query::function_score::Failure;

use crate::columnar::{Rows, Strings};
use crate::expression::{Evaluator, Expression};
use crate::scorer::BoxedScorer;
use crate::weight::Matcher;
use crate::{Binder, Mask, Result, Scorer, Weight};

/// The strings of past windows only spare work if they recur, so they are dropped past this size.
const MAX_STRING_BYTES: usize = 8 << 20;

pub(super) struct ExpressionMatcher {
    condition: Expression,
    filters: Vec<Box<dyn Weight>>,
    failure: Failure,
}

impl ExpressionMatcher {
    pub fn bind(binder: &mut Binder, query: &ExpressionQuery) -> Result<Self> {
        Ok(Self {
            condition: Expression::condition(&query.tree)?,
            filters: binder.bind_filters(&query.filters)?,
            failure: query.failure.clone(),
        })
    }
}

impl Matcher for ExpressionMatcher {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut evaluator = Evaluator::new(&self.condition, &self.filters);
        evaluator.enter(reader)?;
        Ok(Some(Box::new(ExpressionScorer {
            evaluator,
            strings: Strings::default(),
            failure: &self.failure,
            max_doc: reader.max_doc(),
            docs: Vec::new(),
        })))
    }

    fn describe(&self) -> String {
        "values that make the expression true".into()
    }
}

struct ExpressionScorer<'a> {
    evaluator: Evaluator<'a>,
    strings: Strings,
    failure: &'a Failure,
    max_doc: DocId,
    docs: Vec<DocId>,
}

impl Scorer for ExpressionScorer<'_> {
    fn cost(&self) -> u64 {
        self.max_doc.into()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        if mask.is_empty() || self.failure.get().is_some() {
            return mask.clear();
        }
        if self.strings.size() > MAX_STRING_BYTES {
            self.strings = Strings::default();
            self.evaluator.forget();
        }
        self.docs.clear();
        mask.iter().for_each(|offset| self.docs.push(base + offset as DocId));
        match self.evaluator.test(Rows::distinct(&self.docs), &mut self.strings) {
            Ok(mut verdicts) => mask.retain(|_| verdicts.next() == Some(true)),
            Err(error) => {
                self.failure.report(|| error.to_string());
                mask.clear();
            }
        }
    }
}
