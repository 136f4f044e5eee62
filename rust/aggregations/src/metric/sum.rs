//! A sum that keeps what rounding loses, by the TwoSum of Knuth (TAOCP 2, section 4.2.2).
//!
//! Unlike in Kahan's method, the next addition need not wait for the error of this one.

use serde::{Deserialize, Serialize};

use crate::part::bits;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    #[serde(with = "bits")]
    rounded: f64,
    #[serde(with = "bits")]
    lost: f64,
}

#[inline]
fn add(rounded: &mut f64, lost: &mut f64, value: f64) {
    let sum = *rounded + value;
    let added = sum - *rounded;
    *lost += (*rounded - (sum - added)) + (value - added);
    *rounded = sum;
}

impl Sum {
    #[inline]
    pub fn add(&mut self, value: f64) {
        add(&mut self.rounded, &mut self.lost, value);
    }

    /// Adds what `term` makes of each of `values`, in lanes that compile to vector instructions.
    #[inline]
    pub fn add_all(&mut self, values: &[f64], term: impl Fn(f64) -> f64) {
        const LANES: usize = 4;
        let (chunks, rest) = values.as_chunks::<LANES>();
        let (mut rounded, mut lost) = ([0.0; LANES], [0.0; LANES]);
        for chunk in chunks {
            (0..LANES).for_each(|lane| add(&mut rounded[lane], &mut lost[lane], term(chunk[lane])));
        }
        rounded
            .into_iter()
            .zip(lost)
            .for_each(|(rounded, lost)| self.merge(Self { rounded, lost }));
        rest.iter().for_each(|&value| self.add(term(value)));
    }

    pub fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        self.lost += other.lost;
    }

    pub fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}
