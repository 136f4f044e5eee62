//! A sum that keeps what rounding loses, by the TwoSum of Knuth (TAOCP 2, section 4.2.2).
//!
//! Unlike in Kahan's method, the next addition need not wait for the error of this one.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    rounded: f64,
    lost: f64,
}

#[inline]
fn add(rounded: &mut f64, lost: &mut f64, value: f64) {
    let sum = *rounded + value;
    let added = sum - *rounded;
    *lost += (*rounded - (sum - added)) + (value - added);
    *rounded = sum;
}

const LANES: usize = 8;

#[multiversion(targets("x86_64+avx2"))]
fn add_lanes(chunks: &[[f64; LANES]]) -> ([f64; LANES], [f64; LANES]) {
    let (mut rounded, mut lost) = ([0.0; LANES], [0.0; LANES]);
    for chunk in chunks {
        for lane in 0..LANES {
            add(&mut rounded[lane], &mut lost[lane], chunk[lane]);
        }
    }
    (rounded, lost)
}

impl Sum {
    #[inline]
    pub fn add(&mut self, value: f64) {
        add(&mut self.rounded, &mut self.lost, value);
    }

    /// Adds in lanes that compile to vector instructions, and give one result on any processor.
    pub fn of(values: &[f64]) -> Self {
        let (chunks, rest) = values.as_chunks();
        let (mut all, (rounded, lost)) = (Self::default(), add_lanes(chunks));
        (0..LANES).for_each(|lane| all.merge(Self { rounded: rounded[lane], lost: lost[lane] }));
        rest.iter().for_each(|&value| all.add(value));
        all
    }

    pub fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        self.lost += other.lost;
    }

    pub fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}
