//! Matching the rows for which an expression is true.

use std::rc::Rc;

use shoal_index::{DocId, SegmentReader};
use shoal_query::expression::ExpressionQuery;
use shoal_query::function::Failure;

use crate::columnar::{Rows, Strings};
use crate::expression::{Evaluator, Expression};
use crate::scorer::BoxedScorer;
use crate::weight::Matcher;
use crate::{Binder, Mask, Result, Scorer, Weight};

/// A filter has no use for the strings of past windows, but to spare work if they come again.
const REMEMBERED: usize = 8 << 20;

pub(super) struct Holds {
    condition: Expression,
    filters: Vec<Box<dyn Weight>>,
    failure: Failure,
}

impl Holds {
    pub fn bind(binder: &mut Binder, query: &ExpressionQuery) -> Result<Self> {
        Ok(Self {
            condition: Expression::condition(&query.tree)?,
            filters: query
                .filters
                .iter()
                .map(|it| binder.bind_filter(it))
                .collect::<Result<_>>()?,
            failure: query.failure.clone(),
        })
    }
}

impl Matcher for Holds {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let mut evaluator = Evaluator::new(&self.condition, &self.filters);
        evaluator.enter(reader)?;
        Ok(Some(Box::new(HoldsScorer {
            evaluator,
            strings: Strings::new(Rc::default()),
            failure: &self.failure,
            max_doc: reader.max_doc(),
            docs: Vec::new(),
        })))
    }

    fn describe(&self) -> String {
        "values that make the expression true".into()
    }
}

struct HoldsScorer<'a> {
    evaluator: Evaluator<'a>,
    strings: Strings,
    failure: &'a Failure,
    max_doc: DocId,
    docs: Vec<DocId>,
}

impl Scorer for HoldsScorer<'_> {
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
        if self.strings.size() > REMEMBERED {
            self.strings = Strings::new(Rc::default());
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
