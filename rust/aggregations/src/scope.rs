//! The state of parsing a request, which every aggregation reads and adds to.

use serde_json::Value;
use shoal_query::{Context, Parser, Query};
use shoal_search::sort::Sort;

use crate::collector::Plan;
use crate::spec::Spec;

pub(crate) type Parsed = (Spec, Box<dyn Plan>);

/// Where in the request an aggregation is, and what those so far have asked for.
pub(crate) struct Scope<'a> {
    pub context: &'a Context<'a>,
    /// The types of the aggregations around this one, outermost first.
    pub ancestors: Vec<&'a str>,
    /// The path of the nested rows that are being aggregated, unless they are documents.
    pub nested: Option<String>,
    /// Whether the index has every field that the current aggregation reads.
    pub mapped: bool,
    pub filters: Vec<Query>,
    pub sorts: Vec<Sort>,
    pub needs_scores: bool,
    /// The most that any `top_hits` has as `from` plus `size`.
    pub hits_window: usize,
}

impl<'a> Scope<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let (ancestors, filters, sorts) = Default::default();
        Self {
            context,
            ancestors,
            nested: None,
            mapped: true,
            filters,
            sorts,
            needs_scores: false,
            hits_window: 0,
        }
    }

    /// Parses a filter over the current rows, and returns its place among the request's.
    pub fn filter(&mut self, query: &Value) -> shoal_query::Result<usize> {
        let mut parser = Parser::new(self.context);
        let query = match self.nested.as_deref().filter(|path| self.context.mapping.is_nested(path))
        {
            Some(path) => parser.parse_nested(path, query)?,
            None => parser.parse(query)?,
        };
        self.filters.push(query);
        Ok(self.filters.len() - 1)
    }
}
