//! Aggregations that sort documents into buckets.
//!
//! Those whose buckets are known from the request implement `listed::Sorter` or
//! `single::Selector`. Those whose buckets come from the values build on `keyed`.

mod composite;
mod filters;
mod histogram;
mod include;
mod keyed;
mod keys;
mod listed;
mod nested;
mod order;
mod range;
mod single;
mod table;
mod terms;
mod top_terms;

pub(crate) use composite::{Composite, composite};
pub(crate) use filters::{adjacency_matrix, filter, filters};
pub(crate) use histogram::{Histogram, date_histogram, histogram};
pub(crate) use listed::Listed;
pub(crate) use nested::{nested, reverse_nested};
pub(crate) use order::{compare_numbers, is_descending};
pub(crate) use range::range;
pub(crate) use single::{Single, global, missing};
pub(crate) use terms::{Terms, multi_terms, terms};
