//! A column's values in order and in memory, so that counting a range takes no scan.

use shoal_base::cancel;

use super::Numbers;
use crate::WINDOW;

/// Each run of this many values is sorted by itself, since a sort cannot be stopped.
const RUN: usize = 64 * WINDOW;

pub struct SortedValues(Vec<u64>);

impl SortedValues {
    pub(super) fn of(numbers: Numbers) -> Self {
        cancel::check_room(numbers.len() * size_of::<u64>());
        let (mut values, mut decoded) = (Vec::with_capacity(numbers.len()), [0; WINDOW]);
        for block in 0..numbers.len().div_ceil(WINDOW) {
            cancel::check();
            values.extend_from_slice(numbers.block(block).decode(&mut decoded));
        }
        for run in values.chunks_mut(RUN) {
            cancel::check_for(RUN);
            run.sort_unstable();
        }
        Self(values)
    }

    /// How many values are in `min..=max`.
    pub fn count(&self, min: u64, max: u64) -> u64 {
        let within = |run: &[u64]| {
            let from = &run[run.partition_point(|&value| value < min)..];
            from.partition_point(|&value| value <= max) as u64
        };
        self.0.chunks(RUN).map(within).sum()
    }
}
