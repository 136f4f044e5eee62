//! A sort key that is an expression. Its strings have no order until all are known, so it is
//! evaluated for all of a segment's candidates before any is ranked.

use std::cell::Cell;

use serde_json::Value;
use shoal_base::cancel;
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_query::expression::Tree;
use shoal_query::{Context, Parser, Query};

use super::Kind;
use super::values::check_sign;
use crate::columnar::{Rows, Strings, Values};
use crate::expression::{Evaluator, Expression, Type};
use crate::{Result, Weight};

pub(super) struct Formula {
    expression: Expression,
    pub filters: Vec<Query>,
}

impl Formula {
    /// `scope` is the nested path whose rows are sorted, or `None` for documents.
    pub fn parse(json: &Value, context: &Context, scope: Option<&str>) -> Result<Self> {
        let (mut parser, mut filters) = (Parser::new(context), Vec::new());
        let tree = Tree::parse(json, context, |query| {
            filters.push(match scope {
                Some(path) => parser.parse_nested(path, query)?,
                None => parser.parse(query)?,
            });
            Ok(filters.len() - 1)
        })?;
        Ok(Self { expression: Expression::new(&tree)?, filters })
    }

    /// The expression's kind, or `None` if it is NULL throughout this index and so fits any kind.
    pub fn kind(&self) -> Option<Kind> {
        match self.expression.kind() {
            Type::Null => None,
            Type::Boolean | Type::Long | Type::Date => Some(Kind::Long),
            Type::Unsigned => Some(Kind::Unsigned),
            Type::Double => Some(Kind::Double),
            Type::Text => Some(Kind::Term),
        }
    }

    /// The values of `docs`, which increase, as `kind`. Strings are places in the list returned.
    pub fn evaluate(
        &self,
        kind: Kind,
        filters: &[Box<dyn Weight>],
        reader: &SegmentReader,
        docs: &[DocId],
    ) -> Result<(Computed, Vec<String>)> {
        let mut evaluator = Evaluator::new(&self.expression, filters);
        evaluator.enter(reader)?;
        let (mut strings, mut values) = (Strings::default(), Values::default());
        let mut rows = Vec::with_capacity(docs.len());
        for docs in docs.chunks(WINDOW) {
            evaluator.read(Rows::distinct(docs), &mut strings, &mut values)?;
            let codes = values.codes.iter().enumerate();
            rows.extend(codes.map(|(at, &code)| (docs[values.row(at)], code)));
        }
        let mut terms = Vec::new();
        if kind == Kind::Term {
            let mut codes: Vec<u64> = (0..strings.len() as u64).collect();
            codes.sort_unstable_by_key(|&code| {
                cancel::check();
                strings.get(code)
            });
            let mut places = vec![0; codes.len()];
            for (place, &code) in (0..).zip(&codes) {
                cancel::check();
                places[code as usize] = place;
                terms.push(String::from_utf8_lossy(strings.get(code)).into_owned());
            }
            rows.iter_mut().for_each(|(_, code)| *code = places[*code as usize]);
        } else if let Some((own, wanted)) =
            self.kind().and_then(Kind::encoding).zip(kind.encoding())
        {
            for (_, code) in &mut rows {
                check_sign("_expression", (own, wanted), *code)?;
                *code = own.convert(*code, wanted);
            }
        }
        Ok((Computed { rows, next: Cell::new(0) }, terms))
    }
}

/// The rows that are not NULL, in order, with their values.
#[derive(Default)]
pub(super) struct Computed {
    rows: Vec<(DocId, u64)>,
    /// Rows are mostly asked for in order.
    next: Cell<usize>,
}

impl Computed {
    pub fn get(&self, doc: DocId) -> Option<u64> {
        let next =
            Some(self.next.get()).filter(|&at| self.rows.get(at).is_some_and(|row| row.0 == doc));
        let at = next.or_else(|| self.rows.binary_search_by_key(&doc, |row| row.0).ok())?;
        self.next.set(at + 1);
        Some(self.rows[at].1)
    }
}
