//! The lists of values behind an exact `cardinality`, and counting their union.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use serde::{Deserialize, Serialize};
use shoal_mapping::{Encoding, encode_f64};
use xxhash_rust::xxh3::xxh3_64;

/// The distinct values of one bucket on one shard.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum DistinctValues {
    /// The number of values, which suffices when no other shard is searched.
    Count(u64),
    /// The codes of numbers, in increasing order.
    Numbers(Encoding, Vec<u64>),
    /// Strings laid end to end, and the length of each. They are ordered by their hashes, which is
    /// much quicker than by their bytes, and by their bytes where hashes are equal.
    Strings(#[serde(with = "serde_bytes")] Vec<u8>, Vec<u32>),
}

impl DistinctValues {
    /// How many values the shards have between them.
    pub fn count<'v>(shards: impl Iterator<Item = &'v Self>) -> u64 {
        let (mut counted, mut numbers, mut strings) = (0, Vec::new(), Vec::new());
        for values in shards {
            match values {
                Self::Count(count) => counted += count,
                Self::Numbers(encoding, codes) => numbers.push((*encoding, codes)),
                Self::Strings(bytes, lengths) => {
                    let mut rest = bytes.as_slice();
                    let texts =
                        lengths.iter().map_while(move |&length| rest.split_off(..length as usize));
                    strings.push(texts.map(|text| (xxh3_64(text), text)));
                }
            }
        }
        counted += count_merged(strings);
        if numbers.windows(2).all(|pair| pair[0].0 == pair[1].0) {
            return counted + count_merged(numbers.iter().map(|(_, codes)| codes.iter().copied()));
        }
        let lists = numbers
            .iter()
            .map(|&(encoding, codes)| codes.iter().map(move |&code| comparable(encoding, code)));
        counted + count_merged(lists)
    }
}

/// The nearest double and what it lacks, which compare as numbers of any encodings do.
fn comparable(encoding: Encoding, code: u64) -> (u64, i128) {
    let nearest = encoding.to_f64(code);
    (encode_f64(nearest), encoding.to_whole(code) - nearest as i128)
}

/// The number of distinct items in some increasing lists.
fn count_merged<T: Ord + Copy>(lists: impl IntoIterator<Item = impl Iterator<Item = T>>) -> u64 {
    let mut lists: Vec<_> = lists.into_iter().collect();
    let heads =
        lists.iter_mut().enumerate().filter_map(|(at, list)| Some(Reverse((list.next()?, at))));
    let mut heads: BinaryHeap<_> = heads.collect();
    let (mut count, mut last) = (0, None);
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((item, at)) = *head;
        count += u64::from(last.replace(item) != Some(item));
        match lists[at].next() {
            Some(next) => *head = Reverse((next, at)),
            None => _ = PeekMut::pop(head),
        }
    }
    count
}
