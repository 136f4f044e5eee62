//! One shard's result for one aggregation within one bucket, in a form that can be merged.

mod deviations;
mod distinct_values;
mod groups;
mod moments;
mod sum;

use std::sync::Arc;

pub(crate) use deviations::RunningDeviations;
pub(crate) use distinct_values::DistinctValues;
pub(crate) use groups::{Groups, KeyColumn, PartColumn};
pub(crate) use moments::{MomentColumns, Moments, Whole};
use serde::{Deserialize, Serialize};
pub(crate) use sum::Sum;

use crate::key::Key;
use crate::sketch::{Digest, Distinct};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Part {
    Buckets(Buckets),
    Groups(Arc<Groups>),
    Moments(Moments),
    /// The sum of the weighted values, and that of the weights.
    Weighted(Sum, Sum),
    Distinct(Distinct),
    Digest(Digest),
    DistinctValues(Arc<DistinctValues>),
    /// Every value, as the code of a double.
    Observations(Arc<Vec<u64>>),
    Hits(Hits),
    /// In a bucket that is only to be ranked, a part that the order does not read.
    Skipped,
}

impl Part {
    /// The approximate bytes that it holds, beyond its own size.
    pub fn held(&self) -> usize {
        /// A sketch takes up to this many times its encoded size, in which numbers are packed.
        const EXPANSION: usize = 8;
        let all = |parts: &[Part]| parts.iter().map(Part::held).sum::<usize>();
        match self {
            Self::Buckets(Buckets { list, absent, .. }) => {
                let bucket = |b: &Bucket| Bucket::size(&b.key, b.parts.capacity()) + all(&b.parts);
                list.iter().map(bucket).sum::<usize>() + absent.as_deref().map_or(0, all)
            }
            Self::Moments(_) | Self::Weighted(..) | Self::Skipped => 0,
            Self::Distinct(_) | Self::Digest(_) | Self::DistinctValues(_) | Self::Groups(_) => {
                let size = postcard::ser_flavors::Size::default();
                EXPANSION * postcard::serialize_with_flavor(self, size).unwrap_or(0usize)
            }
            Self::Observations(codes) => codes.capacity() * size_of::<u64>(),
            Self::Hits(Hits { best, .. }) => {
                let hit = |hit: &(Vec<u8>, String)| hit.0.capacity() + hit.1.capacity();
                size_of_val(&best[..]) + best.iter().map(hit).sum::<usize>()
            }
        }
    }
}

/// Makes a function that keeps the parts of one variant. One request gives only one.
macro_rules! parts_of {
    ($parts:expr, $pattern:pat => $value:expr) => {
        $parts.into_iter().filter_map(|part| if let $pattern = part { Some($value) } else { None })
    };
}
pub(crate) use parts_of;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Buckets {
    pub list: Vec<Bucket>,
    /// The documents of the buckets that were left out.
    pub other: u64,
    /// The most documents that a bucket that was left out can have; `None` if that is unknown.
    pub cutoff: Option<u64>,
    /// A summary of the buckets that were left out, if an exact answer may need some of them.
    pub omitted: Option<Omitted>,
    /// The parts of any bucket that the shard lacks, if they are not empty.
    pub absent: Option<Vec<Part>>,
}

impl Buckets {
    /// A list from which no bucket was left out.
    pub fn complete(list: Vec<Bucket>) -> Part {
        Part::Buckets(Self { list, cutoff: Some(0), ..Self::default() })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bucket {
    pub key: Key,
    pub count: u64,
    /// One part for each aggregation below.
    pub parts: Vec<Part>,
}

impl Bucket {
    /// The approximate bytes of a bucket, without whatever its parts hold.
    pub fn size(key: &Key, parts: usize) -> usize {
        let text = |key: &Key| if let Key::Bytes(bytes) = key { bytes.len() } else { 0 };
        let key: usize = key.members().iter().map(|member| size_of::<Key>() + text(member)).sum();
        size_of::<Self>() + key + parts * size_of::<Part>()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hits {
    pub total: u64,
    pub max_score: Option<f32>,
    /// Each hit's sort key and its JSON, best first.
    pub best: Vec<(Vec<u8>, String)>,
}

/// The keys that a shard has, and left out of a list.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Omitted {
    pub keys: u64,
    /// The range of their scores. It holds 0, the score of a key that the shard does not have.
    pub low: f64,
    pub high: f64,
}

impl Omitted {
    /// Counts omitted keys for an order whose numbers do not add up over the shards.
    pub fn without_scores(keys: usize) -> Self {
        Self { keys: keys as u64, ..Self::default() }
    }

    pub fn of(scores: impl Iterator<Item = f64>) -> Self {
        scores.fold(Self::default(), |all, score| Self {
            keys: all.keys + 1,
            low: all.low.min(score),
            high: if score.is_nan() { f64::INFINITY } else { all.high.max(score) },
        })
    }
}
