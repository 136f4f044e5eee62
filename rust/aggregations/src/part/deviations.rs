//! Sums of the distances from one of the values, for a variance that keeps its digits when the
//! values lie close together and far from zero: the shifted data algorithm of Chan, Golub and
//! LeVeque, "Algorithms for Computing the Sample Variance" (1983).

use serde::{Deserialize, Serialize};

use super::sum::Sum;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Deviations {
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Deviations {
    pub(crate) fn of_one(value: f64) -> Self {
        Self { origin: value, ..Self::default() }
    }

    /// Adds the `count` values of `other`.
    pub(crate) fn merge(&mut self, other: Self, count: u64) {
        let (distance, count) = (other.origin - self.origin, count as f64);
        self.sum += other.sum + count * distance;
        self.squares += other.squares + distance * (2.0 * other.sum + count * distance);
    }

    /// The sum of the squared distances of its `count` values from their mean.
    pub(crate) fn about_mean(self, count: u64) -> f64 {
        self.squares - self.sum * self.sum / count as f64
    }
}

/// The [`Deviations`] of a bucket that is being collected.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunningDeviations {
    origin: Option<f64>,
    sum: Sum,
    squares: Sum,
}

impl RunningDeviations {
    #[inline]
    pub fn add(&mut self, value: f64) {
        let distance = value - *self.origin.get_or_insert(value);
        self.sum.add(distance);
        self.squares.add(distance * distance);
    }

    pub fn finish(&self) -> Deviations {
        let origin = self.origin.unwrap_or(0.0);
        Deviations { origin, sum: self.sum.value(), squares: self.squares.value() }
    }
}
