//! Counts distinct hashes: in a set up to a threshold, and past it in a HyperLogLog.
//!
//! The estimate is that of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches"
//! (2017), which needs no tables of bias. It does not depend on the order of the hashes, nor on how
//! they were split between shards.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Distinct {
    Exact(HashSet<u64>),
    Registers(Vec<u8>),
}

impl Default for Distinct {
    fn default() -> Self {
        Self::Exact(HashSet::default())
    }
}

#[inline]
fn raise(registers: &mut [u8], hash: u64) {
    let bits = registers.len().trailing_zeros();
    let register = &mut registers[(hash >> (64 - bits)) as usize];
    *register = (*register).max((hash << bits).leading_zeros().min(64 - bits) as u8 + 1);
}

impl Distinct {
    #[inline]
    pub fn insert(&mut self, hash: u64, threshold: usize) {
        match self {
            Self::Registers(registers) => raise(registers, hash),
            Self::Exact(hashes) => {
                if hashes.insert(hash) && hashes.len() > threshold {
                    self.estimate_from_now(threshold);
                }
            }
        }
    }

    /// The default threshold of 3,000 gives 2^14 registers, for a standard error of 0.8%.
    #[cold]
    fn estimate_from_now(&mut self, threshold: usize) {
        let mut registers = vec![0; (5 * threshold).next_power_of_two().max(16)];
        if let Self::Exact(hashes) = self {
            hashes.iter().for_each(|&hash| raise(&mut registers, hash));
            *self = Self::Registers(registers);
        }
    }

    pub fn merge(&mut self, other: &Self, threshold: usize) {
        match other {
            Self::Exact(hashes) => hashes.iter().for_each(|&hash| self.insert(hash, threshold)),
            Self::Registers(theirs) => {
                self.estimate_from_now(threshold);
                if let Self::Registers(ours) = self {
                    ours.iter_mut()
                        .zip(theirs)
                        .for_each(|(ours, theirs)| *ours = *theirs.max(ours));
                }
            }
        }
    }

    pub fn count(&self) -> u64 {
        let registers = match self {
            Self::Exact(hashes) => return hashes.len() as u64,
            Self::Registers(registers) => registers,
        };
        let size = registers.len() as f64;
        let mut counts = [0.0; 256];
        registers.iter().for_each(|&register| counts[usize::from(register)] += 1.0);
        // Saturated registers would need a correction too, but take some 2^50 values to appear.
        let filled = counts[1..=64].iter().rev().fold(0.0, |sum, count| (sum + count) / 2.0);
        let weight = filled + size * sigma(counts[0] / size);
        (size * size / (2.0 * std::f64::consts::LN_2 * weight)).round() as u64
    }
}

/// The correction for the share of registers that are still empty, which is below 1.
fn sigma(mut share: f64) -> f64 {
    let (mut sum, mut factor) = (share, 1.0);
    loop {
        share *= share;
        let next = sum + share * factor;
        if next == sum {
            return sum;
        }
        (sum, factor) = (next, factor * 2.0);
    }
}
