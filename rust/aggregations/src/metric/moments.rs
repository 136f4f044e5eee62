//! The count, sum, extremes and sum of squares of each bucket's values, or as many as are needed.

use shoal_index::SegmentReader;

use crate::Result;
use crate::block::{Block, Ordinal, count_into, for_each_run, grow};
use crate::collector::{Collector, Shard};
use crate::part::{Moments, Part, RunningDeviations, Sum, Whole};
use crate::source::{Reader, Source};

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
    numbers: Vec<f64>,
    owners: Vec<Ordinal>,
    counts: Vec<u64>,
    sums: Vec<Sum>,
    squares: Vec<Sum>,
    deviations: Vec<RunningDeviations>,
    mins: Vec<f64>,
    maxes: Vec<f64>,
    wholes: Vec<Whole>,
}

impl<'a> MomentsCollector<'a> {
    pub fn new(wanted: Wanted, source: &'a Source, shard: Shard<'a>) -> Result<Self> {
        let (numbers, owners, counts, sums, squares, deviations, mins, maxes, wholes) =
            Default::default();
        let reader = Reader::new(source, shard)?;
        Ok(Self {
            wanted,
            reader,
            numbers,
            owners,
            counts,
            sums,
            squares,
            deviations,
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
        let owners = self.reader.values.per_code(block.owners, &mut self.owners);
        let (numbers, length, none) = (&self.numbers, block.owner_count, Moments::default());
        if count {
            grow(&mut self.counts, length, &0);
            count_into(&mut self.counts, owners);
        }
        if sum {
            grow(&mut self.sums, length, &none.sum);
            add_up(&mut self.sums, owners, numbers);
        }
        if min {
            grow(&mut self.mins, length, &none.min);
            keep_best(&mut self.mins, owners, numbers, |a, b| a < b);
        }
        if max {
            grow(&mut self.maxes, length, &none.max);
            keep_best(&mut self.maxes, owners, numbers, |a, b| a > b);
        }
        if squares {
            grow(&mut self.deviations, length, &RunningDeviations::default());
            for (&owner, &number) in owners.iter().zip(numbers) {
                self.deviations[owner as usize].add(number);
            }
            grow(&mut self.squares, length, &none.sum);
            self.numbers.iter_mut().for_each(|value| *value *= *value);
            add_up(&mut self.squares, owners, &self.numbers);
        }
        if whole {
            grow(&mut self.wholes, length, &Whole::NONE);
            let encoding = self.reader.kind().encoding();
            for (&owner, &code) in owners.iter().zip(&self.reader.values.codes) {
                let (all, value) = (&mut self.wholes[owner as usize], encoding.to_whole(code));
                *all = all.merged(Whole { sum: value, min: value, max: value });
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
            deviations: self.deviations.get(at).map_or(none.deviations, RunningDeviations::finish),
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
            false => {
                owners.iter().zip(numbers).for_each(|(&at, &number)| sums[at as usize].add(number))
            }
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
