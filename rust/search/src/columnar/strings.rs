//! Numbers distinct strings: first those of a sorted list, and then others as they are met.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use shoal_base::{Texts, cancel};

use crate::{Error, Result};

#[derive(Default)]
pub struct Strings {
    /// The strings with the first codes, which are a field's global ordinals.
    sorted: Option<Arc<Texts>>,
    sorted_count: u64,
    others: Texts,
    /// The places of `others`, by their hashes.
    places: HashTable<u32>,
    hasher: RandomState,
}

impl Strings {
    /// A table whose first codes are the places in a sorted list.
    pub fn after(sorted: Arc<Texts>) -> Self {
        Self { sorted_count: sorted.len() as u64, sorted: Some(sorted), ..Self::default() }
    }

    /// The number of strings. Every code is below it.
    pub fn len(&self) -> usize {
        self.sorted_count as usize + self.others.len()
    }

    /// The codes below this are in the order of their strings.
    pub fn sorted_count(&self) -> u64 {
        self.sorted_count
    }

    /// The bytes of memory that the table does not share.
    pub fn size(&self) -> usize {
        self.others.size()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, code: u64) -> &[u8] {
        match &self.sorted {
            Some(sorted) if code < self.sorted_count => sorted.get(code as usize),
            _ => self.others.get((code - self.sorted_count) as usize),
        }
    }

    /// Compares the strings of two codes.
    #[inline]
    pub fn compare(&self, a: u64, b: u64) -> Ordering {
        if a == b || a.max(b) < self.sorted_count {
            a.cmp(&b)
        } else {
            self.get(a).cmp(self.get(b))
        }
    }

    pub fn intern(&mut self, text: &[u8]) -> Result<u64> {
        let Self { sorted, sorted_count, others, places, hasher } = self;
        if let Some(code) = sorted.as_ref().and_then(|sorted| sorted.search(text)) {
            return Ok(code as u64);
        }
        let hash = hasher.hash_one(text);
        if let Some(&place) = places.find(hash, |&place| others.get(place as usize) == text) {
            return Ok(*sorted_count + u64::from(place));
        }
        cancel::check();
        let code = *sorted_count + others.len() as u64;
        if code >= u32::MAX.into() {
            return Err(Error::illegal_argument(
                "one shard has over four billion distinct strings",
            ));
        }
        let place = others.push(text) as u32;
        places.insert_unique(hash, place, |&place| hasher.hash_one(others.get(place as usize)));
        Ok(code)
    }
}
