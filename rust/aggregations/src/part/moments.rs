//! The count, sum, extremes and sum of squares of some values.

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::deviations::{Deviations, RunningDeviations};
use super::sum::Sum;
use crate::Result;
use crate::error::refuse;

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

    /// The sum, minimum or maximum by its name, if there are any values. A sum must fit their type.
    pub fn number(self, name: &str) -> Result<Option<Number>> {
        let value = match name {
            _ if self.min > self.max => return Ok(None),
            "sum" => self.sum,
            "min" => self.min,
            "max" => self.max,
            _ => return Ok(None),
        };
        let fits = i64::try_from(value).is_ok() || self.max > i64::MAX.into();
        let Some(number) = Number::from_i128(value).filter(|_| fits) else {
            refuse!("the [exact] sum {value} is out of the range of a long")
        };
        Ok(Some(number))
    }

    #[inline]
    pub fn merged(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

/// The moments of many buckets, with an array for each moment. A bucket past the end of an array
/// has no values, or else that moment is not kept.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct MomentColumns {
    pub counts: Vec<u64>,
    pub sums: Vec<Sum>,
    pub squares: Vec<Sum>,
    pub deviations: Vec<RunningDeviations>,
    pub mins: Vec<f64>,
    pub maxes: Vec<f64>,
    pub wholes: Option<Vec<Whole>>,
}

impl MomentColumns {
    /// No bucket from this place on has values.
    pub fn len(&self) -> usize {
        let wholes = self.wholes.as_ref().map_or(0, Vec::len);
        let lengths = [self.counts.len(), self.sums.len(), self.mins.len(), self.maxes.len()];
        lengths.into_iter().fold(wholes, usize::max)
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Moments {
        let none = Moments::default();
        Moments {
            count: *self.counts.get(at).unwrap_or(&0),
            sum: *self.sums.get(at).unwrap_or(&none.sum),
            squares: *self.squares.get(at).unwrap_or(&none.sum),
            deviations: self.deviations.get(at).map_or(none.deviations, RunningDeviations::finish),
            min: *self.mins.get(at).unwrap_or(&none.min),
            max: *self.maxes.get(at).unwrap_or(&none.max),
            whole: self.wholes.as_ref().map(|wholes| *wholes.get(at).unwrap_or(&Whole::NONE)),
        }
    }

    /// The buckets at these places.
    pub fn take(&self, places: &[u32]) -> Self {
        fn take<T: Copy>(items: &[T], places: &[u32], none: T) -> Vec<T> {
            let places = if items.is_empty() { &[] } else { places };
            places.iter().map(|&at| *items.get(at as usize).unwrap_or(&none)).collect()
        }

        let none = Moments::default();
        Self {
            counts: take(&self.counts, places, 0),
            sums: take(&self.sums, places, none.sum),
            squares: take(&self.squares, places, none.sum),
            deviations: take(&self.deviations, places, RunningDeviations::default()),
            mins: take(&self.mins, places, none.min),
            maxes: take(&self.maxes, places, none.max),
            wholes: self.wholes.as_ref().map(|wholes| take(wholes, places, Whole::NONE)),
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
    #[inline]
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
