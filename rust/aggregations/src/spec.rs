//! What merging and rendering need to know of a request. It travels with each shard's results,
//! so that the node that reduces them needs no mapping.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_base::calendar::Rounding;

use crate::answer::Object;
use crate::format::Format;
use crate::key::Key;
use crate::path::Path;
use crate::pipeline::Pipeline;
use crate::sketch::Precision;
use crate::statistic::Stats;

/// One entry of an `aggs` object, with the aggregations below it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NamedSpec {
    pub name: String,
    #[serde(with = "shoal_base::json_text")]
    pub meta: Option<Value>,
    pub spec: Spec,
    /// Whether the index has all the fields that it reads, and so knows how to format them.
    pub mapped: bool,
    pub below: Level,
}

/// The aggregations of one `aggs` object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Level {
    pub specs: Vec<Arc<NamedSpec>>,
    /// The pipelines, each after those whose results it reads.
    pub pipelines: Vec<Pipeline>,
}

/// The options of one aggregation. Its file in `bucket` or `metric` parses them, and implements
/// `Reduce` for them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Spec {
    Single(Single),
    Listed(Listed),
    Terms(Terms),
    Histogram(Histogram),
    Composite(Composite),
    Stats(Stats),
    WeightedAvg(WeightedAvg),
    Cardinality(Cardinality),
    Percentiles(Percentiles),
    TopHits(TopHits),
}

impl Spec {
    pub fn has_many_buckets(&self) -> bool {
        matches!(self, Self::Listed(_) | Self::Terms(_) | Self::Histogram(_) | Self::Composite(_))
    }
}

impl Level {
    pub fn find(&self, name: &str) -> Option<(usize, &NamedSpec)> {
        self.specs.iter().map(Arc::as_ref).enumerate().find(|(_, named)| named.name == name)
    }

    /// Whether a bucket's parts are just a few numbers.
    pub fn has_only_stats(&self) -> bool {
        self.specs.iter().all(|named| matches!(named.spec, Spec::Stats(_) | Spec::WeightedAvg(_)))
    }

    /// Whether a `terms` here or below shows keys that no document of its bucket has.
    pub fn shows_unmatched(&self) -> bool {
        self.specs.iter().any(|named| {
            matches!(&named.spec, Spec::Terms(terms) if terms.min_count == 0)
                || named.below.shows_unmatched()
        })
    }

    /// Takes from another index's reading of the same request whatever this one lacks a field for.
    pub fn complete_from(&mut self, other: &Self) {
        for (named, other) in self.specs.iter_mut().zip(&other.specs) {
            if Arc::ptr_eq(named, other) || (named.mapped && named.below.specs.is_empty()) {
                continue;
            }
            let named = Arc::make_mut(named);
            if !named.mapped && other.mapped {
                (named.spec, named.mapped) = (other.spec.clone(), true);
            }
            named.below.complete_from(&other.below);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Single {
    pub type_name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub type_name: String,
    /// Each bucket's name, and what is shown of it.
    #[serde(with = "shoal_base::json_text")]
    pub entries: Vec<(String, Object)>,
    pub keyed: bool,
    pub keep_empty: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub type_name: String,
    pub formats: Vec<Format>,
    pub order: Order,
    pub size: usize,
    pub min_count: u64,
    pub show_error: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Histogram {
    pub interval: Interval,
    pub format: Format,
    pub order: Order,
    pub min_count: u64,
    pub keyed: bool,
    /// Keys that the buckets reach to, even if they are empty.
    pub extended: [Option<Key>; 2],
}

/// The steps of a histogram.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Interval {
    Numbers { width: f64, offset: f64 },
    Dates(Rounding),
}

/// Criteria, each descending or not. Buckets that tie on all are in the order of their keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order(pub Vec<(By, bool)>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum By {
    Count,
    Key,
    /// A path to a number, and the place of each of its steps among its siblings.
    Path(Path, Vec<usize>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Composite {
    pub members: Vec<Member>,
    pub size: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Member {
    pub name: String,
    pub format: Format,
    pub descending: bool,
    pub null_last: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WeightedAvg(pub Format);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cardinality {
    /// `None` if the count is exact.
    pub threshold: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Percentiles {
    /// Whether `asked` are values to find the percentages of, and not the reverse.
    pub ranks: bool,
    pub asked: Vec<f64>,
    /// `None` if the results are exact.
    pub precision: Option<Precision>,
    pub keyed: bool,
    pub format: Format,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TopHits {
    pub from: usize,
    pub size: usize,
}
