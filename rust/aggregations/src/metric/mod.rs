//! Aggregations that sum up the documents of a bucket.

mod cardinality;
mod code_set;
mod distinct_count;
mod moments;
mod order_statistics;
mod percentiles;
mod stats;
mod top_hits;
mod weighted_avg;

pub(crate) use cardinality::cardinality;
pub(crate) use percentiles::percentiles;
pub(crate) use stats::stats;
pub(crate) use top_hits::top_hits;
pub(crate) use weighted_avg::weighted_avg;
