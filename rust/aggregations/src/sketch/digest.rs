//! A distribution, as a sorted list of weighted points.
//!
//! It keeps every value until it has many. Then neighbours are merged as in the t-digest of Dunning
//! and Ertl, "Computing Extremely Accurate Quantiles Using t-Digests" (2019), with the scale
//! function k1. Or else, as in Tene's HdrHistogram, values are cut to some leading bits.

use serde::{Deserialize, Serialize};
use shoal_base::cancel;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Precision {
    Compression(f64),
    /// Significant decimal digits.
    Digits(u32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Point {
    mean: f64,
    weight: u64,
    /// Whether all its values are the mean.
    exact: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Digest {
    /// The points are sorted, and the first and the last are exact.
    points: Vec<Point>,
    unsorted: Vec<f64>,
}

impl Precision {
    /// How many distinct values are kept exactly.
    fn capacity(self) -> usize {
        match self {
            Self::Compression(compression) => (20.0 * compression) as usize + 10,
            Self::Digits(_) => 2000,
        }
    }
}

impl Digest {
    /// Takes a finite value.
    #[inline]
    pub fn add(&mut self, value: f64, precision: Precision) {
        self.unsorted.push(value);
        if self.unsorted.len() >= (2 * precision.capacity()).max(self.points.len()) {
            self.settle(precision);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.points.extend(&other.points);
        self.unsorted.extend(&other.unsorted);
    }

    /// Sorts, and shrinks if it has to. Due after `merge` and before any question.
    pub fn settle(&mut self, precision: Precision) {
        cancel::check_for(self.points.len() + self.unsorted.len());
        self.unsorted.sort_unstable_by(f64::total_cmp);
        self.points.extend(self.unsorted.drain(..).map(|mean| Point {
            mean,
            weight: 1,
            exact: true,
        }));
        self.points.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        self.join_equal();
        match precision {
            _ if self.points.len() <= precision.capacity() => {}
            Precision::Compression(compression) => self.compress(compression),
            Precision::Digits(digits) => {
                let kept = (f64::from(digits) * std::f64::consts::LOG2_10).ceil() as u32 + 1;
                let last = self.points.len() - 1;
                let (least, greatest) = (self.points[0].mean, self.points[last].mean);
                for point in &mut self.points[1..last] {
                    let cut = f64::from_bits(point.mean.to_bits() & u64::MAX << (52 - kept));
                    point.mean = cut.clamp(least, greatest);
                }
                self.join_equal();
            }
        }
    }

    fn join_equal(&mut self) {
        self.points.dedup_by(|next, kept| {
            let same = next.mean == kept.mean && next.exact && kept.exact;
            kept.weight += if same { next.weight } else { 0 };
            same
        });
    }

    fn compress(&mut self, compression: f64) {
        let total = self.count() as f64;
        let (step, last) = (std::f64::consts::PI / (2.0 * compression), self.points.len() - 1);
        let (mut kept, mut through, mut limit) = (0, self.points[0].weight as f64, 0.0);
        for at in 1..=last {
            let point = self.points[at];
            let before = through;
            through += point.weight as f64;
            if through <= limit && at < last {
                let into = &mut self.points[kept];
                (into.weight, into.exact) = (into.weight + point.weight, false);
                let share = point.weight as f64 / into.weight as f64;
                into.mean =
                    (into.mean * (1.0 - share) + point.mean * share).clamp(into.mean, point.mean);
            } else {
                kept += 1;
                self.points[kept] = point;
                let angle = (2.0 * before / total - 1.0).asin() + step;
                limit = total * (angle.min(std::f64::consts::FRAC_PI_2).sin() + 1.0) / 2.0;
            }
        }
        self.points.truncate(kept + 1);
    }

    /// How many points a question may have to read.
    pub fn point_count(&self) -> usize {
        self.points.len()
    }

    fn count(&self) -> u64 {
        self.points.iter().map(|point| point.weight).sum()
    }

    /// The corners of the line from a rank, counted from 0, to its value.
    fn corners(&self) -> impl Iterator<Item = (f64, f64)> {
        let mut before = 0.0;
        self.points.iter().flat_map(move |point| {
            let (first, last) = (before, before + point.weight as f64 - 1.0);
            before = last + 1.0;
            let ranks = if point.exact { [first, last] } else { [(first + last) / 2.0; 2] };
            ranks.map(|rank| (rank, point.mean))
        })
    }

    /// The value that `share` of all are below, between the two nearest; NaN if there are none.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = share * (self.count() as f64 - 1.0);
        let mut below = (0.0, f64::NAN);
        for (at, value) in self.corners() {
            if at == rank || (at > rank && value == below.1) {
                return value;
            } else if at > rank {
                let part = (rank - below.0) / (at - below.0);
                return below.1 * (1.0 - part) + value * part;
            }
            below = (at, value);
        }
        below.1
    }

    /// The least value that `share` of all are no greater than; NaN if there are none.
    pub fn nearest_rank(&self, share: f64) -> f64 {
        let (rank, mut through) = (((share * self.count() as f64).next_down().ceil()) as u64, 0);
        let found = self.points.iter().find(|point| {
            through += point.weight;
            through >= rank
        });
        found.map_or(f64::NAN, |point| point.mean)
    }

    /// The share of the values that are no greater than `value`.
    pub fn share_up_to(&self, value: f64) -> f64 {
        let points = self.points.iter().take_while(|point| point.mean <= value);
        points.map(|point| point.weight).sum::<u64>() as f64 / self.count() as f64
    }

    /// The share of the values below `value`, smoothly. Half of those that equal it count.
    pub fn rank(&self, value: f64) -> f64 {
        let count = self.count() as f64;
        let below = self.corners().take_while(|corner| corner.1 < value).last();
        let mut rest = self.corners().skip_while(|corner| corner.1 < value).peekable();
        match (below, rest.peek().copied()) {
            (_, Some((first, next))) if next == value => {
                let last = rest
                    .take_while(|corner| corner.1 == value)
                    .last()
                    .map_or(first, |corner| corner.0);
                ((first + last) / 2.0 + 0.5) / count
            }
            (Some((low, from)), Some((high, to))) => {
                (low + 0.5 + (high - low) * (value - from) / (to - from)) / count
            }
            (None, Some(_)) => 0.0,
            (Some(_), None) => 1.0,
            (None, None) => f64::NAN,
        }
    }
}
