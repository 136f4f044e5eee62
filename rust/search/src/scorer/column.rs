//! Matching rows by testing their values in a column.

use std::borrow::Cow;

use multiversion::multiversion;
use shoal_base::cancel;
use shoal_index::{Column, DocId, NumberBlock, Offsets, RankedBits, WINDOW, WINDOW_WORDS, ones};

use crate::{Mask, Scorer};

/// Below this many wanted rows in a window, testing each beats scanning the block.
const FEW: u32 = 96;

/// A condition on a column's values.
pub trait ValueTest {
    fn accepts(&self, value: u64) -> bool;

    /// Removes from `mask` the offsets in `block` whose values are not accepted.
    fn filter(&self, block: NumberBlock, mask: &mut Mask) {
        mask.retain(|offset| self.accepts(block.get(offset)));
    }
}

/// Accepts `min..=max`.
pub struct InRange {
    pub min: u64,
    pub max: u64,
}

impl InRange {
    /// How many of the offsets in `mask` have an accepted value in `block`.
    pub fn count(&self, block: NumberBlock, mask: &Mask) -> u32 {
        let (min, max) = (self.min.max(block.min), self.max.min(block.max));
        let mut left_out = Mask::range(0..block.rows());
        left_out.and_not(mask);
        if min <= max && (min, max) != (block.min, block.max) && left_out.count() < FEW {
            let taken_back = left_out.iter().filter(|&at| self.accepts(block.get(at))).count();
            return count_offsets_within(block.offsets, min - block.min, max - min)
                - taken_back as u32;
        }
        let mut mask = mask.clone();
        self.filter(block, &mut mask);
        mask.count()
    }
}

impl ValueTest for InRange {
    #[inline]
    fn accepts(&self, value: u64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    fn filter(&self, block: NumberBlock, mask: &mut Mask) {
        let (min, max) = (self.min.max(block.min), self.max.min(block.max));
        if min > max {
            mask.clear();
        } else if (min, max) == (block.min, block.max) {
        } else if mask.count() < FEW {
            mask.retain(|offset| self.accepts(block.get(offset)));
        } else {
            keep_offsets_within(block.offsets, min - block.min, max - min, mask);
        }
    }
}

/// Accepts the values of a sorted list.
pub struct InSet<'a> {
    values: Cow<'a, [u64]>,
    /// A Bloom filter with one hash, which spares most rows the search of the list.
    hashed: Vec<u64>,
}

impl<'a> InSet<'a> {
    pub fn new(values: Cow<'a, [u64]>) -> Self {
        let mut hashed = vec![0; (values.len() / 2).next_power_of_two()];
        for &value in values.iter() {
            let (word, bit) = Self::place(value, hashed.len());
            hashed[word] |= bit;
        }
        Self { values, hashed }
    }

    /// A word among a power of two, and a bit in it.
    #[inline]
    fn place(value: u64, words: usize) -> (usize, u64) {
        let hash = (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 26) as usize & (words - 1), 1 << (hash >> 58))
    }
}

impl ValueTest for InSet<'_> {
    #[inline]
    fn accepts(&self, value: u64) -> bool {
        let (word, bit) = Self::place(value, self.hashed.len());
        self.hashed[word] & bit != 0 && self.values.binary_search(&value).is_ok()
    }

    fn filter(&self, block: NumberBlock, mask: &mut Mask) {
        let next = self.values.get(self.values.partition_point(|&value| value < block.min));
        match next.is_some_and(|&value| value <= block.max) {
            true => mask.retain(|at| self.accepts(block.get(at))),
            false => mask.clear(),
        }
    }
}

/// Keeps the rows whose offsets are in `low..=low + span`, which lies within the block's range.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn keep_offsets_within(offsets: Offsets<'_>, low: u64, span: u64, mask: &mut Mask) {
    macro_rules! scan {
        ($offsets:expr, $int:ty) => {
            keep_where($offsets, &mut mask.0, |bytes| {
                <$int>::from_le_bytes(bytes).wrapping_sub(low as $int) <= span as $int
            })
        };
    }
    match offsets {
        Offsets::Zero(_) => {}
        Offsets::U8(offsets) => scan!(offsets, u8),
        Offsets::U16(offsets) => scan!(offsets, u16),
        Offsets::U32(offsets) => scan!(offsets, u32),
        Offsets::U64(offsets) => scan!(offsets, u64),
    }
}

/// How many rows [`keep_offsets_within`] would keep of a whole block. Making no mask is quicker.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn count_offsets_within(offsets: Offsets<'_>, low: u64, span: u64) -> u32 {
    // Each sum is as narrow as it can be, so that it stays in the lanes of the values.
    macro_rules! count {
        ($offsets:expr, $int:ty, $sum:ty) => {{
            let mut sum: $sum = 0;
            for &bytes in $offsets {
                let offset = <$int>::from_le_bytes(bytes).wrapping_sub(low as $int);
                sum += <$sum>::from(offset <= span as $int);
            }
            sum
        }};
    }
    match offsets {
        Offsets::Zero(count) => count as u32,
        Offsets::U8(offsets) => count!(offsets, u8, u16).into(),
        Offsets::U16(offsets) => count!(offsets, u16, u16).into(),
        Offsets::U32(offsets) => count!(offsets, u32, u32),
        Offsets::U64(offsets) => count!(offsets, u64, u64) as u32,
    }
}

/// Clears the bit of each value that fails `test`.
///
/// It compares 64 values into bytes, which vectorises, and then packs eight bytes a multiplication.
#[inline(always)]
pub(crate) fn keep_where<T: Copy>(values: &[T], words: &mut [u64], test: impl Fn(T) -> bool) {
    let (whole, rest) = values.as_chunks::<64>();
    for (word, values) in words.iter_mut().zip(whole) {
        let mut flags = [0u8; 64];
        for (flag, &value) in flags.iter_mut().zip(values) {
            *flag = test(value).into();
        }
        let pack = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080);
        *word &= flags.as_chunks().0.iter().rfold(0, |bits, flags| bits << 8 | pack(flags) >> 56);
    }
    if let Some(word) = words.get_mut(whole.len()) {
        *word &= rest.iter().rfold(0, |bits, &value| bits << 1 | u64::from(test(value)));
    }
}

/// Matches the rows with any value that passes a test.
pub struct ColumnScorer<'a, T> {
    pub column: Column<'a>,
    pub test: T,
    /// The scorer's cost: the number of rows, unless a better estimate is known.
    pub estimate: u64,
}

impl<T: ValueTest> ColumnScorer<'_, T> {
    /// The values of a window lie together, in at most two blocks. Those are tested as a dense
    /// column's would be, and the outcomes are spread over the rows that have a value.
    fn filter_sparse(&self, present: RankedBits, base: DocId, mask: &mut Mask) {
        let present_here = Mask(present.window(base).map(u64::from_le_bytes));
        let first = present.rank(base) as usize;
        let (mut place, end) = (first % WINDOW, first % WINDOW + present_here.count() as usize);
        let mut passed = [[0; WINDOW_WORDS]; 3];
        for (at, passed) in passed.iter_mut().enumerate() {
            let mut values =
                Mask::range(place.saturating_sub(at * WINDOW)..end.saturating_sub(at * WINDOW));
            if !values.is_empty() {
                self.test.filter(self.column.numbers().block(first / WINDOW + at), &mut values);
                *passed = values.0;
            }
        }
        let passed = passed.as_flattened();
        for (word, &rows) in mask.0.iter_mut().zip(&present_here.0) {
            let both = u128::from(passed[place / 64 + 1]) << 64 | u128::from(passed[place / 64]);
            *word &= deposit((both >> (place % 64)) as u64, rows);
            place += rows.count_ones() as usize;
        }
    }
}

/// Moves the low bits of `bits`, in order, to the places of the set bits of `places`.
#[inline]
fn deposit(bits: u64, places: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") {
        // SAFETY: the processor has BMI2.
        return unsafe { std::arch::x86_64::_pdep_u64(bits, places) };
    }
    deposit_portably(bits, places)
}

fn deposit_portably(bits: u64, places: u64) -> u64 {
    ones(places).enumerate().fold(0, |word, (at, place)| word | (bits >> at & 1) << place)
}

impl<T: ValueTest> Scorer for ColumnScorer<'_, T> {
    fn cost(&self) -> u64 {
        self.estimate
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        cancel::check();
        match (self.column.dense(), self.column.sparse()) {
            (Some(values), _) => self.test.filter(values.block(base as usize / WINDOW), mask),
            (_, Some(present)) if mask.count() >= 4 * FEW => {
                self.filter_sparse(present, base, mask)
            }
            _ => mask.retain(|offset| {
                let mut values = self.column.values(base + offset as DocId);
                cancel::check_for(values.len());
                values.any(|value| self.test.accepts(value))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const WIDTH: usize>(offsets_of: for<'a> fn(&'a [[u8; WIDTH]]) -> Offsets<'a>) {
        let mut rng = fastrand::Rng::with_seed(WIDTH as u64);
        let greatest = u64::MAX >> (64 - 8 * WIDTH);
        for count in [1, 63, 64, 1000, WINDOW] {
            let values: Vec<u64> = (0..count).map(|_| rng.u64(..=greatest)).collect();
            let bytes: Vec<_> =
                values.iter().map(|value| *value.to_le_bytes().first_chunk().unwrap()).collect();
            let ends = [values[rng.usize(..count)], values[rng.usize(..count)]];
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            let mut fast = Mask::rows(0, count as DocId, None);
            fast.retain(|_| rng.u8(..8) > 0);
            let mut plain = fast.clone();
            keep_offsets_within(offsets_of(&bytes), low, high - low, &mut fast);
            plain.retain(|at| (low..=high).contains(&values[at]));
            assert_eq!(fast, plain, "{count} values of {WIDTH} bytes");

            let block = NumberBlock { min: 0, max: greatest, offsets: offsets_of(&bytes) };
            for one_in in [1, 2, 100, 5000] {
                let mut mask = Mask::rows(0, count as DocId, None);
                mask.retain(|_| rng.u32(..one_in) > 0);
                let within = mask.iter().filter(|&at| (low..=high).contains(&values[at])).count();
                assert_eq!(InRange { min: low, max: high }.count(block, &mask), within as u32);
            }
        }
    }

    #[test]
    fn the_vector_scan_agrees_with_testing_each_value() {
        check(|bytes| Offsets::U8(bytes));
        check(|bytes| Offsets::U16(bytes));
        check(|bytes| Offsets::U32(bytes));
        check(|bytes| Offsets::U64(bytes));
    }

    #[test]
    fn depositing_bits_agrees_with_the_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(1);
        assert_eq!(deposit_portably(0b101, 0b1101_0000), 0b1001_0000);
        for (bits, places) in std::iter::repeat_with(|| (rng.u64(..), rng.u64(..))).take(1000) {
            assert_eq!(deposit(bits, places), deposit_portably(bits, places));
        }
    }
}
