//! Aggregations that sort documents into buckets.
//!
//! Those whose buckets are known from the request implement `listed::Classifier` or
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
mod tally;
mod terms;
mod top_terms;

pub(crate) use composite::composite;
pub(crate) use filters::{adjacency_matrix, filter, filters};
pub(crate) use histogram::{date_histogram, histogram};
pub(crate) use nested::{nested, reverse_nested};
pub(crate) use order::Leading;
pub(crate) use range::range;
pub(crate) use single::{global, missing};
pub(crate) use terms::{multi_terms, terms};
