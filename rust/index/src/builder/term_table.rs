//! Numbers the distinct terms of a field. One lookup a token makes this the busiest code of indexing.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::encoding::{u32_at, u64_at};

/// A term of up to this many bytes is compared without leaving its slot.
const INLINE: usize = 16;

/// A term's length and its two ends, which overlap or repeat in a short one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ends {
    head: u64,
    tail: u64,
    length: u32,
}

impl Ends {
    #[inline]
    fn of(term: &[u8]) -> Self {
        let length = term.len();
        let (head, tail) = match length {
            8.. => (u64_at(term, 0), u64_at(term, length - 8)),
            4.. => (u32_at(term, 0).into(), u32_at(term, length - 4).into()),
            1.. => (u64::from(term[0]) << 8 | u64::from(term[length / 2]), term[length - 1].into()),
            0 => (0, 0),
        };
        Self { head, tail, length: length as u32 }
    }
}

struct Slot {
    head: u64,
    tail: u64,
    length: u32,
    id: u32,
}

impl Slot {
    #[inline]
    fn ends(&self) -> Ends {
        Ends { head: self.head, tail: self.tail, length: self.length }
    }
}

#[derive(Default)]
struct Arena {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Arena {
    #[inline]
    fn get(&self, id: u32) -> &[u8] {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start..self.ends[id as usize]]
    }
}

#[derive(Default)]
pub(super) struct TermTable {
    slots: HashTable<Slot>,
    hasher: RandomState,
    terms: Arena,
}

#[inline]
fn hash<'a>(hasher: &RandomState, ends: Ends, term: impl FnOnce() -> &'a [u8]) -> u64 {
    if ends.length as usize <= INLINE {
        hasher.hash_one((ends.head, ends.tail.wrapping_add(u64::from(ends.length) << 40)))
    } else {
        hasher.hash_one(term())
    }
}

impl TermTable {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn term(&self, id: u32) -> &[u8] {
        self.terms.get(id)
    }

    /// The id of `term`. Ids count from 0 in order of first sight.
    #[inline]
    pub fn intern(&mut self, term: &[u8]) -> u32 {
        let ends = Ends::of(term);
        let hash = hash(&self.hasher, ends, || term);
        let same = |slot: &Slot| {
            slot.ends() == ends && (term.len() <= INLINE || self.terms.get(slot.id) == term)
        };
        match self.slots.find(hash, same) {
            Some(slot) => slot.id,
            None => self.insert(term, ends, hash),
        }
    }

    #[inline(never)]
    fn insert(&mut self, term: &[u8], ends: Ends, term_hash: u64) -> u32 {
        let id = self.slots.len() as u32;
        self.terms.bytes.extend_from_slice(term);
        self.terms.ends.push(self.terms.bytes.len());
        let slot = Slot { head: ends.head, tail: ends.tail, length: ends.length, id };
        let rehash = |slot: &Slot| hash(&self.hasher, slot.ends(), || self.terms.get(slot.id));
        self.slots.insert_unique(term_hash, slot, rehash);
        id
    }

    /// The ids in the byte order of their terms.
    pub fn sorted(&self) -> Vec<u32> {
        // Most comparisons are settled by the first eight bytes, kept beside the id.
        let prefix = |term: &[u8]| {
            let (mut bytes, length) = ([0; 8], term.len().min(8));
            bytes[..length].copy_from_slice(&term[..length]);
            u64::from_be_bytes(bytes)
        };
        let mut keys: Vec<_> =
            (0..self.len() as u32).map(|id| (prefix(self.term(id)), id)).collect();
        keys.sort_unstable_by_key(|&(prefix, _)| prefix);
        for alike in keys.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_unstable_by_key(|&(_, id)| self.term(id));
        }
        keys.into_iter().map(|(_, id)| id).collect()
    }
}
