//! One shard's result for one aggregation within one bucket, in a form that can be merged.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use shoal_mapping::{decode_f64, encode_f64};

use crate::metric::{Hits, Moments, Sum};
use crate::sketch::{Digest, Distinct};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Part {
    Buckets(Buckets),
    Moments(Moments),
    /// The sum of the weighted values, and that of the weights.
    Weighted(Sum, Sum),
    Distinct(Distinct),
    Digest(Digest),
    Hits(Hits),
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
}

impl Buckets {
    /// All the buckets that there are.
    pub fn complete(list: Vec<Bucket>) -> Part {
        Part::Buckets(Self { list, other: 0, cutoff: Some(0) })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bucket {
    pub key: Key,
    pub count: u64,
    /// One for each aggregation below.
    pub parts: Vec<Part>,
}

impl Bucket {
    /// About what a bucket takes, less whatever its parts hold.
    pub fn size(key: &Key, parts: usize) -> usize {
        let text = |key: &Key| if let Key::Bytes(bytes) = key { bytes.len() } else { 0 };
        let key: usize = key.members().iter().map(|it| size_of::<Key>() + text(it)).sum();
        size_of::<Self>() + key + parts * size_of::<Part>()
    }
}

/// What a bucket stands for. Keys of one variant sort as their values do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Key {
    Null,
    Long(i64),
    /// In the mapping's order-preserving encoding.
    Double(u64),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Tuple(Vec<Key>),
}

impl Key {
    pub fn double(value: f64) -> Self {
        Self::Double(encode_f64(value))
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Long(value) => Some(value as f64),
            Self::Double(code) => Some(decode_f64(code)),
            _ => None,
        }
    }

    /// The members of a tuple, or else the key itself.
    pub fn members(&self) -> &[Key] {
        if let Self::Tuple(members) = self { members } else { std::slice::from_ref(self) }
    }

    pub fn members_mut(&mut self) -> &mut [Key] {
        if let Self::Tuple(members) = self { members } else { std::slice::from_mut(self) }
    }
}

/// Reverses `ordering` if `descending`.
#[inline]
pub(crate) fn directed(ordering: Ordering, descending: bool) -> Ordering {
    if descending { ordering.reverse() } else { ordering }
}

/// Serialises a float as its bits, since JSON has no infinities.
pub(crate) mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(value.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}
