//! The k best hits so far.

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
    /// The hits' keys: in any order at first, and a heap with the least on top once there are `k`.
    heap: Vec<u64>,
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
        Self { k, heap: Vec::with_capacity(k.min(1024)), worst: 0, after }
    }

    /// The most hits that are kept.
    pub fn capacity(&self) -> usize {
        self.k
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
        if self.heap.len() == self.k {
            self.sift_down(0, key);
        } else {
            self.heap.push(key);
            if self.heap.len() < self.k {
                return;
            }
            (0..self.k / 2).rev().for_each(|at| self.sift_down(at, self.heap[at]));
        }
        self.worst = self.heap[0];
    }

    /// Puts `key` in the place `at` or below it. Which child is smaller cannot be predicted, so it
    /// is chosen without a branch.
    #[inline]
    fn sift_down(&mut self, mut at: usize, key: u64) {
        let heap = &mut self.heap[..];
        while let Some(&left) = heap.get(2 * at + 1) {
            let right = heap.get(2 * at + 2).copied().unwrap_or(u64::MAX);
            if key <= left.min(right) {
                break;
            }
            heap[at] = left.min(right);
            at = 2 * at + 1 + usize::from(right < left);
        }
        heap[at] = key;
    }

    /// The scores and places of the hits, best first.
    pub fn into_sorted(self) -> impl Iterator<Item = (f32, DocId)> {
        let mut keys = self.heap;
        keys.sort_unstable();
        keys.into_iter().rev().map(|key| (f32::from_bits((key >> 32) as u32), !(key as u32)))
    }
}
