//! A counter for each row of a window, kept as one mask for each binary digit: the bit-sliced index
//! of O'Neil and Quass, "Improved query performance with variant indexes" (1997).

use multiversion::multiversion;
use shoal_index::WINDOW_WORDS;

use crate::Mask;

pub(crate) struct Counters {
    /// The lowest digit first. A counter starts where adding the goal makes it overflow.
    digits: Vec<Mask>,
    /// The rows whose counters have reached the goal.
    pub reached: Mask,
}

impl Counters {
    /// `goal` is at least 1.
    pub fn new(goal: usize) -> Self {
        let overflow = goal.next_power_of_two();
        let digit =
            |at| Mask([if (overflow - goal) >> at & 1 == 1 { u64::MAX } else { 0 }; WINDOW_WORDS]);
        Self { digits: (0..overflow.ilog2()).map(digit).collect(), reached: Mask::EMPTY }
    }

    /// Adds `amount` to the counter of each of `rows`.
    pub fn add(&mut self, rows: &Mask, amount: usize) {
        match amount >> self.digits.len() {
            0 => add(&mut self.digits, rows, amount, &mut self.reached),
            _ => self.reached.or(rows),
        }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add(digits: &mut [Mask], rows: &Mask, amount: usize, overflowed: &mut Mask) {
    let mut carries = Mask::EMPTY;
    for (at, digit) in digits.iter_mut().enumerate() {
        let is_set = if amount >> at & 1 == 1 { u64::MAX } else { 0 };
        for ((digit, carry), rows) in digit.0.iter_mut().zip(&mut carries.0).zip(&rows.0) {
            let (addend, half) = (rows & is_set, *digit ^ (rows & is_set));
            (*digit, *carry) = (half ^ *carry, *digit & addend | half & *carry);
        }
    }
    overflowed.or(&carries);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn reach_the_goal_as_plain_sums_do(
            goal in 1..70usize,
            additions in prop::collection::vec((any::<u64>(), 0..80usize), 0..8),
        ) {
            let mut counters = Counters::new(goal);
            for &(word, amount) in &additions {
                counters.add(&Mask([word; WINDOW_WORDS]), amount);
            }
            for row in 0..64 {
                let added = additions.iter().filter(|(word, _)| word >> row & 1 == 1);
                let sum: usize = added.map(|(_, amount)| amount).sum();
                prop_assert_eq!(counters.reached.contains(row), sum >= goal);
            }
        }
    }
}
