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

    #[inline(always)]
    pub fn get(&self, index: usize) -> u32 {
        packed::get(self.bytes, self.width, index) + 1
    }

    /// Decodes the first `count` frequencies. Entries of `out` past those are left with any value.
    #[inline(always)]
    pub fn decode(&self, count: usize, out: &mut [u32; BLOCK]) {
        #[inline(always)]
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

    /// The sum of the first `count` frequencies: the number of positions before that row's.
    #[inline(always)]
    pub fn sum(&self, count: usize) -> usize {
        let pairs =
            |word: u64| (word & 0x5555_5555_5555_5555) + (word >> 1 & 0x5555_5555_5555_5555);
        let fours =
            |word: u64| (word & 0x3333_3333_3333_3333) + (word >> 2 & 0x3333_3333_3333_3333);
        let bytes =
            |word: u64| (word & 0x0f0f_0f0f_0f0f_0f0f) + (word >> 4 & 0x0f0f_0f0f_0f0f_0f0f);
        let extras = match self.width {
            0 => Some(0),
            1 => self.sum_masked::<16>(count, |word| bytes(fours(pairs(word)))),
            2 => self.sum_masked::<32>(2 * count, |word| bytes(fours(word))),
            4 => self.sum_masked::<64>(4 * count, bytes),
            8 => Some(self.bytes[..count].iter().map(|&extra| usize::from(extra)).sum()),
            _ => None,
        };
        extras.map_or_else(|| self.sum_plainly(count), |extras| extras + count)
    }

    /// Adds up the values in the first `bits` of a block of `BYTES`. It reads the whole block and
    /// masks the rest off, since a loop of varying length would be mispredicted for each row.
    /// `by_byte` adds up the values within each byte of a word.
    #[inline(always)]
    fn sum_masked<const BYTES: usize>(
        &self,
        bits: usize,
        by_byte: impl Fn(u64) -> u64,
    ) -> Option<usize> {
        /// Row `n` is 64 full bytes, one with its `n` low bits set, and zeros.
        static MASKS: [[u8; 128]; 8] = {
            let (mut masks, mut at) = ([[0; 128]; 8], 0);
            while at < 8 * 65 {
                masks[at / 65][at % 65] = if at % 65 < 64 { 0xff } else { (1 << (at / 65)) - 1 };
                at += 1;
            }
            masks
        };
        const EVEN: u64 = 0x00ff_00ff_00ff_00ff;
        let block = self.bytes.first_chunk::<BYTES>()?;
        let mask = MASKS[bits % 8][64 - bits / 8..].first_chunk::<BYTES>()?;
        let words = (0..BYTES).step_by(8).map(|at| u64_at(block, at) & u64_at(mask, at));
        // Eight words of at most 30 a byte cannot carry from one byte to the next.
        let sums: u64 = words.map(by_byte).sum();
        Some((((sums & EVEN) + (sums >> 8 & EVEN)).wrapping_mul(u64::MAX / 0xffff) >> 48) as usize)
    }

    fn sum_plainly(&self, count: usize) -> usize {
        (0..count).map(|index| self.get(index) as usize).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_at_a_time_kernels_agree_with_plain_loops() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (bits, whole) in (0..=24).flat_map(|bits| [(bits, true), (bits, false)]) {
            let count = if whole { BLOCK } else { rng.usize(1..BLOCK) };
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
