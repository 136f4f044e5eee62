//! What the coordinator asks of a shard after the first round, and what it gets back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Result;
use crate::key::Key;
use crate::part::{Bucket, Omitted};

/// One round's questions for one shard.
#[derive(Debug, Serialize, Deserialize)]
pub struct Questions {
    pub(crate) list: Vec<Question>,
    /// A reply may take this much for each key that the shard has there.
    pub(crate) bytes_per_key: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Question {
    pub id: usize,
    pub location: Location,
    pub ask: Ask,
}

/// One `terms` within one bucket.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Location {
    /// For each aggregation around it, outermost first: its place among its siblings, and the
    /// canonical key of the bucket.
    pub path: Vec<(usize, Key)>,
    pub place: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Ask {
    /// The scores that are at least this.
    Scores(f64),
    /// The partitions from this one on, as many as a reply has room for.
    Partitions(u16),
    /// The whole buckets of these keys.
    Buckets(Vec<Key>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Scores(Scores),
    Partitions(Partitions),
    Buckets(Vec<Bucket>),
}

/// One shard's reply to each of its [`Questions`], with the question's id.
#[derive(Debug, Serialize, Deserialize)]
pub struct Replies {
    pub(crate) list: Vec<(usize, Reply)>,
}

/// What is known of one shard's scores.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Scores {
    /// The scores that the shard sent, each with its canonical key.
    pub listed: Vec<(Key, f64)>,
    pub omitted: Omitted,
}

pub(crate) const PARTITIONS: u16 = 1024;

/// The partition of a key. A whole number and the double that equals it get the same one.
pub(crate) fn partition_of(key: &Key) -> u16 {
    // A seed of 0 would put all keys that one partition of `include` has in a few of these.
    let hash = key.members().iter().fold(1, |seed, member| match member {
        Key::Bytes(bytes) => xxh3_64_with_seed(bytes, seed),
        number => xxh3_64_with_seed(&number.number().unwrap_or(0.0).to_le_bytes(), seed),
    });
    (hash % u64::from(PARTITIONS)) as u16
}

/// Consecutive partitions of one shard's buckets.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Partitions {
    /// The buckets of each that is not empty, encoded by postcard.
    pub encoded: BTreeMap<u16, ByteBuf>,
    /// The first that was not sent.
    pub end: u16,
}

impl Partitions {
    /// Encodes the `items` from partition `start` on, and stops once it has passed `room` bytes.
    pub fn encode<T>(
        mut items: Vec<(u16, T)>,
        start: u16,
        room: usize,
        mut bucket: impl FnMut(&T) -> Result<Bucket>,
    ) -> Result<Self> {
        items.retain(|(partition, _)| *partition >= start);
        items.sort_unstable_by_key(|(partition, _)| *partition);
        let (mut encoded, mut size) = (BTreeMap::new(), 0);
        for members in items.chunk_by(|a, b| a.0 == b.0) {
            if size > room {
                return Ok(Self { encoded, end: members[0].0 });
            }
            let buckets = members.iter().map(|(_, item)| bucket(item));
            let bytes = postcard::to_allocvec(&buckets.collect::<Result<Vec<_>>>()?);
            let bytes = bytes.expect("plain data, written to memory");
            size += bytes.len();
            encoded.insert(members[0].0, bytes.into());
        }
        Ok(Self { encoded, end: PARTITIONS })
    }
}
