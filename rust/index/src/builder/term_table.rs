//! Numbers the distinct terms of a field. One lookup a token makes this the busiest code of indexing.
//!
//! The table outgrows the cache, and waiting for its slots one by one would take most of the time.
//! So terms are looked up a batch at a time: all the slots are fetched first, side by side.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;

use crate::encoding::{u32_at, u64_at};

/// A term of up to this many bytes is its own key.
const INLINE: usize = 11;
/// The `tail` of a longer term's key, whose `head` is a hash.
const LONG: u32 = u32::MAX;
const FREE: u32 = u32::MAX;

/// A short term's bytes, padded with zeros, and then its length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    head: u64,
    tail: u32,
}

impl Key {
    /// The key of a short term, or `None`. Overlapping reads avoid a copy of unknown length.
    #[inline]
    pub fn of(term: &[u8]) -> Option<Self> {
        let length = term.len();
        let word = |at: usize| u64::from(u32_at(term, at));
        let byte = |at: usize| u64::from(term[at]) << (8 * at);
        let (head, tail) = match length {
            0 => (0, 0),
            1..4 => (byte(0) | byte(length / 2) | byte(length - 1), 0),
            4..8 => (word(0) | word(length - 4) << (8 * (length - 4)), 0),
            8..=INLINE => (u64_at(term, 0), word(length - 4) >> (8 * (12 - length))),
            _ => return None,
        };
        Some(Self { head, tail: tail as u32 | (length as u32) << 24 })
    }

    fn append_term(self, out: &mut Vec<u8>) {
        let bytes = (u128::from(self.tail) << 64 | u128::from(self.head)).to_le_bytes();
        out.extend_from_slice(&bytes[..(self.tail >> 24) as usize]);
    }
}

#[derive(Clone, Copy)]
struct Slot {
    head: u64,
    tail: u32,
    id: u32,
}

impl Slot {
    const FREE: Self = Self { head: 0, tail: 0, id: FREE };

    #[inline]
    fn key(&self) -> Key {
        Key { head: self.head, tail: self.tail }
    }
}

/// A hash table from term to id, open-addressed with linear probing and at most half full.
pub(super) struct TermTable {
    slots: Vec<Slot>,
    hasher: RandomState,
    /// The terms end to end, by id, and where each starts.
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Default for TermTable {
    fn default() -> Self {
        let (hasher, bytes) = Default::default();
        Self { slots: vec![Slot::FREE; 8], hasher, bytes, starts: vec![0] }
    }
}

impl TermTable {
    pub const BATCH: usize = 64;

    /// The number of distinct terms. Ids count from 0.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn term(&self, id: u32) -> &[u8] {
        &self.bytes[self.starts[id as usize]..self.starts[id as usize + 1]]
    }

    /// Gives `found` the id for each of up to [`BATCH`](Self::BATCH) keys, with that key's `T`.
    pub fn intern_all<T: Copy>(&mut self, keys: &[(Key, T)], mut found: impl FnMut(u32, T)) {
        self.reserve(keys.len());
        let (mut homes, mut fetched) = ([0; Self::BATCH], 0);
        for (home, &(key, _)) in homes.iter_mut().zip(keys) {
            *home = self.home(key);
            fetched ^= self.slots[*home].id;
        }
        black_box(fetched);
        for (&home, &(key, beside)) in homes.iter().zip(keys) {
            let at = self.probe(home, |slot| slot.key() == key);
            if self.slots[at].id == FREE {
                key.append_term(&mut self.bytes);
                self.occupy(at, key);
            }
            found(self.slots[at].id, beside);
        }
    }

    /// The id of a term that has no [`Key`].
    pub fn intern_long(&mut self, term: &[u8]) -> u32 {
        self.reserve(1);
        let key = Key { head: self.hasher.hash_one(term), tail: LONG };
        let at = self.probe(self.home(key), |slot| slot.key() == key && self.term(slot.id) == term);
        if self.slots[at].id == FREE {
            self.bytes.extend_from_slice(term);
            self.occupy(at, key);
        }
        self.slots[at].id
    }

    #[inline]
    fn home(&self, key: Key) -> usize {
        let hash = self.hasher.hash_one((key.head, key.tail));
        // Linear probing needs the better bits of a quick hash, which are the high ones.
        (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - self.slots.len().trailing_zeros()))
            as usize
    }

    /// The first slot from `at` on that is free or is wanted.
    #[inline]
    fn probe(&self, mut at: usize, is_wanted: impl Fn(&Slot) -> bool) -> usize {
        while !is_wanted(&self.slots[at]) && self.slots[at].id != FREE {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    /// Numbers the term that has just been added to `bytes`.
    fn occupy(&mut self, at: usize, Key { head, tail }: Key) {
        self.slots[at] = Slot { head, tail, id: self.len() as u32 };
        self.starts.push(self.bytes.len());
    }

    #[inline]
    fn reserve(&mut self, more: usize) {
        let wanted = 2 * (self.len() + more);
        if wanted > self.slots.len() {
            let larger = vec![Slot::FREE; wanted.next_power_of_two()];
            for slot in std::mem::replace(&mut self.slots, larger) {
                if slot.id != FREE {
                    let at = self.probe(self.home(slot.key()), |_| false);
                    self.slots[at] = slot;
                }
            }
        }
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_term_has_one_id_which_gives_it_back() {
        let (mut rng, mut table) = (fastrand::Rng::with_seed(1), TermTable::default());
        let mut term = || (0..rng.u8(..16)).map(|_| [0, 1, 255][rng.usize(..3)]).collect();
        let terms: Vec<Vec<u8>> = (0..20_000).map(|_| term()).collect();
        let mut ids = vec![FREE; terms.len()];
        for start in (0..terms.len()).step_by(TermTable::BATCH) {
            let mut keys = Vec::new();
            for (at, term) in terms.iter().enumerate().skip(start).take(TermTable::BATCH) {
                match Key::of(term) {
                    Some(key) => keys.push((key, at)),
                    None => ids[at] = table.intern_long(term),
                }
            }
            table.intern_all(&keys, |id, at| ids[at] = id);
        }
        assert!(ids.iter().zip(&terms).all(|(&id, term)| table.term(id) == term));
        let distinct: BTreeSet<_> = terms.iter().map(Vec::as_slice).collect();
        assert!(table.sorted().into_iter().map(|id| table.term(id)).eq(distinct));
    }
}
