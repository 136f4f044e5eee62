//! The frequencies of one block of postings.

use super::BLOCK;
use crate::encoding::{packed, u64_at};

/// Appends frequencies, each already less one, and returns their width.
pub(super) fn write(out: &mut Vec<u8>, extras: &[u32]) -> u8 {
    let width = match packed::width(extras) {
        0 => return 0,
        width => width.next_power_of_two(),
    };
    packed::write(out, extras, width);
    width
}

/// How often a term occurs in each row of a block: once, if the field keeps no frequencies.
#[derive(Clone, Copy)]
pub struct Freqs<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) width: u8,
}

impl Freqs<'_> {
    pub(super) const ALL_ONE: Self = Self { bytes: &[0; packed::PADDING], width: 0 };

    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        packed::get(self.bytes, self.width, index) + 1
    }

    /// Decodes the first `count`. Entries of `out` past those are left with any value.
    #[inline]
    pub fn decode(&self, count: usize, out: &mut [u32; BLOCK]) {
        #[inline]
        fn unpack<const WIDTH: usize>(bytes: &[u8], count: usize, out: &mut [u32; BLOCK]) {
            let words = out.chunks_exact_mut(32 / WIDTH).take(count.div_ceil(32 / WIDTH));
            for (freqs, word) in words.zip(bytes.as_chunks().0) {
                let word = u32::from_le_bytes(*word);
                for (at, freq) in freqs.iter_mut().enumerate() {
                    *freq = (word >> (at * WIDTH) & (u32::MAX >> (32 - WIDTH))).wrapping_add(1);
                }
            }
        }
        match self.width {
            0 => out.fill(1),
            1 => unpack::<1>(self.bytes, count, out),
            2 => unpack::<2>(self.bytes, count, out),
            4 => unpack::<4>(self.bytes, count, out),
            8 => unpack::<8>(self.bytes, count, out),
            16 => unpack::<16>(self.bytes, count, out),
            _ => unpack::<32>(self.bytes, count, out),
        }
    }

    /// The sum of the first `count`: the number of positions before that row's.
    #[inline]
    pub fn sum(&self, count: usize) -> usize {
        const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        const NIBBLES: u64 = 0x0f0f_0f0f_0f0f_0f0f;
        const BYTES: u64 = 0x00ff_00ff_00ff_00ff;
        count
            + match self.width {
                0 => 0,
                1 => self.sum_words(count, |word| word.count_ones().into()),
                2 => self.sum_words(count, |w| (w.count_ones() + (w & ODD).count_ones()).into()),
                4 => self.sum_words(count, |word| {
                    ((word & NIBBLES) + (word >> 4 & NIBBLES)).wrapping_mul(u64::MAX / 0xff) >> 56
                }),
                8 => self.sum_words(count, |word| {
                    ((word & BYTES) + (word >> 8 & BYTES)).wrapping_mul(u64::MAX / 0xffff) >> 48
                }),
                _ => (0..count).map(|index| self.get(index) as usize - 1).sum(),
            }
    }

    /// Adds up the first `count` stored values a word at a time; none straddles two words.
    #[inline]
    fn sum_words(&self, count: usize, sum_of_word: impl Fn(u64) -> u64) -> usize {
        let bits = count * usize::from(self.width);
        let whole: u64 = (0..bits / 64).map(|at| sum_of_word(u64_at(self.bytes, at * 8))).sum();
        let partial = u64_at(self.bytes, bits / 64 * 8) & ((1 << (bits % 64)) - 1);
        (whole + sum_of_word(partial)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_at_a_time_kernels_agree_with_plain_loops() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in 0..=24 {
            let count = if bits % 2 == 0 { BLOCK } else { rng.usize(1..BLOCK) };
            let most = (1u32 << bits) - 1;
            let extras: Vec<u32> = (0..count).map(|_| rng.u32(0..=2 * most).min(most)).collect();
            let mut bytes = Vec::new();
            let width = write(&mut bytes, &extras);
            bytes.extend([0xff; packed::PADDING]);
            let (freqs, mut decoded) = (Freqs { bytes: &bytes, width }, [0; BLOCK]);
            freqs.decode(count, &mut decoded);
            let mut sum = 0;
            for (index, extra) in extras.iter().enumerate() {
                assert_eq!((freqs.get(index), decoded[index]), (extra + 1, extra + 1));
                assert_eq!(freqs.sum(index), sum, "width {width}");
                sum += *extra as usize + 1;
            }
        }
    }
}
