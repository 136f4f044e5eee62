//! Matching rows by testing their values in a column.

use std::borrow::Cow;

use multiversion::multiversion;
use shoal_base::cancel;
use shoal_index::{Column, DocId, NumberBlock, Offsets, WINDOW};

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
pub struct InSet<'a>(pub Cow<'a, [u64]>);

impl ValueTest for InSet<'_> {
    #[inline]
    fn accepts(&self, value: u64) -> bool {
        self.0.binary_search(&value).is_ok()
    }

    fn filter(&self, block: NumberBlock, mask: &mut Mask) {
        let start = self.0.partition_point(|&value| value < block.min);
        let near = &self.0[start..self.0.partition_point(|&value| value <= block.max)];
        if near.is_empty() {
            mask.clear()
        } else {
            mask.retain(|at| near.binary_search(&block.get(at)).is_ok())
        }
    }
}

/// Keeps the rows whose offsets are in `low..=low + span`, which lies within the block's range.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn keep_offsets_within(offsets: Offsets<'_>, low: u64, span: u64, mask: &mut Mask) {
    macro_rules! scan {
        ($offsets:expr, $int:ty) => {
            keep_where($offsets, mask, |bytes| {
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

/// Compares 64 values into bytes, which vectorises, and then packs eight bytes a multiplication.
#[inline(always)]
fn keep_where<T: Copy>(values: &[T], mask: &mut Mask, test: impl Fn(T) -> bool) {
    let (whole, rest) = values.as_chunks::<64>();
    for (word, values) in mask.0.iter_mut().zip(whole) {
        let mut flags = [0u8; 64];
        for (flag, &value) in flags.iter_mut().zip(values) {
            *flag = test(value).into();
        }
        let pack = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080);
        *word &= flags.as_chunks().0.iter().rfold(0, |bits, flags| bits << 8 | pack(flags) >> 56);
    }
    if let Some(word) = mask.0.get_mut(whole.len()) {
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

impl<T: ValueTest> Scorer for ColumnScorer<'_, T> {
    fn cost(&self) -> u64 {
        self.estimate
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        cancel::check();
        match self.column.dense() {
            Some(values) => self.test.filter(values.block(base as usize / WINDOW), mask),
            None => mask.retain(|offset| {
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
        }
    }

    #[test]
    fn the_vector_scan_agrees_with_testing_each_value() {
        check(|bytes| Offsets::U8(bytes));
        check(|bytes| Offsets::U16(bytes));
        check(|bytes| Offsets::U32(bytes));
        check(|bytes| Offsets::U64(bytes));
    }
}
