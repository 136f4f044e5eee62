//! Aggregations that sum up the documents of a bucket.

mod cardinality;
mod moments;
mod percentiles;
mod stats;
mod sum;
mod top_hits;
mod weighted_avg;

pub(crate) use cardinality::{Cardinality, cardinality};
pub(crate) use moments::Moments;
pub(crate) use percentiles::{Percentiles, percentiles};
pub(crate) use stats::{Statistic, Stats, stats};
pub(crate) use sum::Sum;
pub(crate) use top_hits::{Hits, TopHits, top_hits};
pub(crate) use weighted_avg::{WeightedAvg, weighted_avg};
