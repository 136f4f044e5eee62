//! The k best hits so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use shoal_index::DocId;

/// A hit as one integer that is greater for a better hit: the bits of a score that is not negative
/// order as the score does, and an earlier place wins a tie.
#[inline]
pub(super) fn key(score: f32, place: DocId) -> u64 {
    // Adding zero turns -0 into 0.
    u64::from((score + 0.0).to_bits()) << 32 | u64::from(!place)
}

/// Keeps the best `k` of the hits offered, in whatever order they come.
pub struct TopK {
    k: usize,
    heap: BinaryHeap<Reverse<u64>>,
    /// A hit's key must be above `worst` and below `after`. `worst` is 0 until `k` hits are held.
    worst: u64,
    after: u64,
}

impl TopK {
    /// Only hits that rank after `after`, a score and a place, are kept. `k` must not be 0.
    pub fn new(k: usize, after: Option<(f32, DocId)>) -> Self {
        let after = match after {
            Some((score, place)) if score >= 0.0 => key(score, place),
            Some(_) => 0,
            None => u64::MAX,
        };
        Self { k, heap: BinaryHeap::with_capacity(k.min(1024)), worst: 0, after }
    }

    /// Whether a hit with at most this score, at this place or later, could still be kept.
    #[inline]
    pub fn could_keep(&self, score: f32, place: DocId) -> bool {
        key(score, place) > self.worst
    }

    /// A hit with a sum of scores no greater than this cannot be kept, wherever it is.
    #[inline]
    pub fn floor(&self) -> f32 {
        f32::from_bits((self.worst >> 32) as u32).next_down()
    }

    /// The score that a hit must beat if it comes after all that are held, once `k` are.
    #[inline]
    pub fn threshold(&self) -> Option<f32> {
        (self.worst > 0).then(|| f32::from_bits((self.worst >> 32) as u32))
    }

    #[inline]
    pub fn offer(&mut self, score: f32, place: DocId) {
        let key = key(score, place);
        if key > self.worst && key < self.after {
            self.insert(key);
        }
    }

    fn insert(&mut self, key: u64) {
        if self.heap.len() < self.k {
            self.heap.push(Reverse(key));
        } else if let Some(mut worst) = self.heap.peek_mut() {
            worst.0 = key;
        }
        if self.heap.len() == self.k {
            self.worst = self.heap.peek().map_or(0, |worst| worst.0);
        }
    }

    /// The scores and places of the hits, best first.
    pub fn into_sorted(self) -> impl Iterator<Item = (f32, DocId)> {
        let mut keys = self.heap.into_vec();
        keys.sort_unstable();
        keys.into_iter().map(|Reverse(key)| (f32::from_bits((key >> 32) as u32), !(key as u32)))
    }
}
