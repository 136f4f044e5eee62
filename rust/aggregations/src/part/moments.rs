//! The count, sum, extremes and sum of squares of some values.

use serde::{Deserialize, Serialize};

use super::deviations::Deviations;
use super::sum::Sum;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub count: u64,
    pub sum: Sum,
    pub squares: Sum,
    /// The deviations are kept whenever the squares are.
    pub deviations: Deviations,
    pub min: f64,
    pub max: f64,
    /// The exact sum and extremes, if they were asked for and every value is a whole number.
    pub whole: Option<Whole>,
}

/// What doubles would round past 2^53.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Whole {
    pub sum: i128,
    pub min: i128,
    pub max: i128,
}

impl Whole {
    pub const NONE: Self = Self { sum: 0, min: i128::MAX, max: i128::MIN };

    #[inline]
    pub fn merged(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

impl Default for Moments {
    fn default() -> Self {
        let (sum, squares, deviations) = Default::default();
        Self {
            count: 0,
            sum,
            squares,
            deviations,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            whole: Some(Whole::NONE),
        }
    }
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.add_deviations(Deviations::of_one(value), 1);
        self.count += 1;
        self.sum.add(value);
        self.squares.add(value * value);
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
    }

    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        self.add_deviations(other.deviations, other.count);
        self.count += other.count;
        self.sum.merge(other.sum);
        self.squares.merge(other.squares);
        self.whole = self.whole.zip(other.whole).map(|(ours, theirs)| ours.merged(theirs));
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ..self }
    }

    fn add_deviations(&mut self, other: Deviations, count: u64) {
        match (self.count, count) {
            (_, 0) => {}
            (0, _) => self.deviations = other,
            _ => self.deviations.merge(other, count),
        }
    }

    /// The sum of the squared distances from the mean. The plain formula, whose last digits are
    /// Elasticsearch's, serves unless its subtraction cancels more than ten bits.
    pub fn squares_about_mean(&self) -> f64 {
        let (sum, squares) = (self.sum.value(), self.squares.value());
        let plain = squares - sum * sum / self.count as f64;
        if plain * 1024.0 > squares { plain } else { self.deviations.about_mean(self.count) }
    }
}
