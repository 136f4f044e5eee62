//! The count, sum, extremes and sum of squares of each bucket's values, or as many as are needed.

use serde::{Deserialize, Serialize};
use shoal_index::SegmentReader;
use shoal_mapping::decode_i64;
use shoal_search::columnar::Budget;

use super::Sum;
use crate::Result;
use crate::block::{Block, Ordinal, count_into, for_each_run};
use crate::collector::{Collector, Shard};
use crate::part::{Part, bits};
use crate::source::{Reader, Source};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub count: u64,
    pub sum: Sum,
    pub squares: Sum,
    #[serde(with = "bits")]
    pub min: f64,
    #[serde(with = "bits")]
    pub max: f64,
    /// Kept if it was asked for and every value is a whole number.
    pub whole: Option<Whole>,
}

/// What doubles would round past 2^53.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Whole {
    pub sum: i128,
    pub min: i64,
    pub max: i64,
}

impl Whole {
    const NONE: Self = Self { sum: 0, min: i64::MAX, max: i64::MIN };

    #[inline]
    fn merged(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

impl Default for Moments {
    fn default() -> Self {
        let (sum, squares) = Default::default();
        Self {
            count: 0,
            sum,
            squares,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            whole: Some(Whole::NONE),
        }
    }
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum.add(value);
        self.squares.add(value * value);
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
    }

    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        self.count += other.count;
        self.sum.merge(other.sum);
        self.squares.merge(other.squares);
        self.whole = self.whole.zip(other.whole).map(|(ours, theirs)| ours.merged(theirs));
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ..self }
    }
}

/// Which of the moments to keep.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted {
    pub count: bool,
    pub sum: bool,
    pub squares: bool,
    pub min: bool,
    pub max: bool,
    pub whole: bool,
}

/// Keeps an array for each moment, and makes a tight loop over the block for each.
pub(super) struct MomentsCollector<'a> {
    wanted: Wanted,
    reader: Reader<'a>,
    budget: &'a Budget,
    numbers: Vec<f64>,
    owners: Vec<Ordinal>,
    counts: Vec<u64>,
    sums: Vec<Sum>,
    squares: Vec<Sum>,
    mins: Vec<f64>,
    maxes: Vec<f64>,
    wholes: Vec<Whole>,
}

impl<'a> MomentsCollector<'a> {
    pub fn new(wanted: Wanted, source: &'a Source, shard: Shard<'a>) -> Result<Self> {
        let (numbers, owners, counts, sums, squares, mins, maxes, wholes) = Default::default();
        let (reader, budget) = (Reader::new(source, shard)?, shard.budget);
        Ok(Self {
            wanted,
            reader,
            budget,
            numbers,
            owners,
            counts,
            sums,
            squares,
            mins,
            maxes,
            wholes,
        })
    }
}

impl<'a> Collector<'a> for MomentsCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Wanted { count, sum, squares, min, max, whole } = self.wanted;
        match sum || min || max {
            true => self.reader.read_numbers(block, &mut self.numbers)?,
            false => self.reader.read_rows(block)?,
        }
        let owners = self.reader.values.spread(block.owners, &mut self.owners);
        let (numbers, budget, length, none) =
            (&self.numbers, self.budget, block.owner_count, Moments::default());
        if count {
            budget.grow(&mut self.counts, length, &0)?;
            count_into(&mut self.counts, owners);
        }
        if sum {
            budget.grow(&mut self.sums, length, &none.sum)?;
            add_up(&mut self.sums, owners, numbers);
        }
        if min {
            budget.grow(&mut self.mins, length, &none.min)?;
            keep_best(&mut self.mins, owners, numbers, |a, b| a < b);
        }
        if max {
            budget.grow(&mut self.maxes, length, &none.max)?;
            keep_best(&mut self.maxes, owners, numbers, |a, b| a > b);
        }
        if squares {
            budget.grow(&mut self.squares, length, &none.sum)?;
            self.numbers.iter_mut().for_each(|value| *value *= *value);
            add_up(&mut self.squares, owners, &self.numbers);
        }
        if whole {
            budget.grow(&mut self.wholes, length, &Whole::NONE)?;
            for (&owner, &code) in owners.iter().zip(&self.reader.values.codes) {
                let (all, value) = (&mut self.wholes[owner as usize], decode_i64(code));
                *all = all.merged(Whole { sum: value.into(), min: value, max: value });
            }
        }
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let (at, none) = (owner as usize, Moments::default());
        Ok(Part::Moments(Moments {
            count: *self.counts.get(at).unwrap_or(&0),
            sum: *self.sums.get(at).unwrap_or(&none.sum),
            squares: *self.squares.get(at).unwrap_or(&none.sum),
            min: *self.mins.get(at).unwrap_or(&none.min),
            max: *self.maxes.get(at).unwrap_or(&none.max),
            whole: self.wanted.whole.then(|| *self.wholes.get(at).unwrap_or(&Whole::NONE)),
        }))
    }
}

fn add_up(sums: &mut [Sum], owners: &[Ordinal], numbers: &[f64]) {
    for_each_run(owners, |range, equal| {
        let (owners, numbers) = (&owners[range.clone()], &numbers[range]);
        match equal {
            true => sums[owners[0] as usize].merge(Sum::of(numbers)),
            false => owners.iter().zip(numbers).for_each(|(&at, &it)| sums[at as usize].add(it)),
        }
    });
}

fn keep_best(
    best: &mut [f64],
    owners: &[Ordinal],
    numbers: &[f64],
    beats: impl Fn(f64, f64) -> bool,
) {
    // A branch, since after the first few values a new best is rare.
    for (&owner, &number) in owners.iter().zip(numbers) {
        let best = &mut best[owner as usize];
        if beats(number, *best) {
            *best = number;
        }
    }
}
