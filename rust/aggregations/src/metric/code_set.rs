//! A set of codes: a bitmap where they are dense, and a hash set for the rest.

use foldhash::HashSet;

#[derive(Clone, Default)]
pub(super) struct CodeSet {
    /// A bit for each code from `64 * first_word` on.
    words: Vec<u64>,
    first_word: u64,
    /// The codes outside the bitmap.
    sparse: HashSet<u64>,
}

impl CodeSet {
    #[inline]
    pub fn insert(&mut self, code: u64) {
        match self.words.get_mut((code / 64).wrapping_sub(self.first_word) as usize) {
            Some(word) => *word |= 1 << (code % 64),
            None if self.sparse.len() < self.sparse.capacity() => _ = self.sparse.insert(code),
            None if self.sparse.contains(&code) => {}
            None => self.grow(code),
        }
    }

    /// Adds a code that the hash set has no room for. The bitmap takes all codes instead, if that
    /// costs no more memory. It then grows by half at least, so that it is seldom made again.
    #[cold]
    fn grow(&mut self, code: u64) {
        let outside = || self.sparse.iter().chain([&code]).map(|code| code / 64);
        let (mut first, mut last) = (outside().min().unwrap_or(0), outside().max().unwrap_or(0));
        if let length @ 1.. = self.words.len() as u64 {
            let (old_first, old_last) = (self.first_word, self.first_word + length - 1);
            first = if first < old_first { first.saturating_sub(length / 2) } else { old_first };
            last = if last > old_last { last + length / 2 } else { old_last };
        }
        if last - first < 2 * (self.len() as u64 + 1) {
            let mut words = vec![0; (last - first) as usize + 1];
            let offset = self.first_word.saturating_sub(first) as usize;
            words[offset..][..self.words.len()].copy_from_slice(&self.words);
            for code in std::mem::take(&mut self.sparse).into_iter().chain([code]) {
                words[(code / 64 - first) as usize] |= 1 << (code % 64);
            }
            (self.words, self.first_word) = (words, first);
        } else {
            self.sparse.insert(code);
        }
    }

    pub fn len(&self) -> usize {
        self.sparse.len() + self.words.iter().map(|word| word.count_ones() as usize).sum::<usize>()
    }

    /// The codes, those of the bitmap first and in order.
    pub fn to_vec(&self) -> Vec<u64> {
        let mut codes = Vec::with_capacity(self.len());
        for (at, mut word) in (self.first_word..).zip(self.words.iter().copied()) {
            while word != 0 {
                codes.push(at * 64 + u64::from(word.trailing_zeros()));
                word &= word - 1;
            }
        }
        codes.extend(&self.sparse);
        codes
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn bitmap_and_hash_set_agree_with_a_plain_set() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut set, mut plain) = (CodeSet::default(), BTreeSet::new());
            let centre = rng.choice([0, 1 << 63, u64::MAX]).unwrap();
            for _ in 0..6 {
                let reach = rng.choice([0, 70, 900, 20_000, 1 << 40]).unwrap();
                for _ in 0..rng.usize(..300) {
                    let code = rng.u64(centre.saturating_sub(reach)..=centre.saturating_add(reach));
                    set.insert(code);
                    plain.insert(code);
                }
            }
            let mut codes = set.to_vec();
            codes.sort_unstable();
            assert_eq!((set.len(), codes), (plain.len(), Vec::from_iter(plain)), "seed {seed}");
        }
    }
}
