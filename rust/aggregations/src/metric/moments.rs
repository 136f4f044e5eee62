//! The count, sum, extremes and sum of squares of each bucket's values, or as many as are needed.

use shoal_index::SegmentReader;

use crate::Result;
use crate::block::{Block, Ordinal, count_into, for_each_run, grow};
use crate::collector::{Collector, Shard};
use crate::part::{MomentColumns, Moments, Part, PartColumn, RunningDeviations, Sum, Whole};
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
    columns: MomentColumns,
}

impl<'a> MomentsCollector<'a> {
    pub fn new(wanted: Wanted, source: &'a Source, shard: Shard<'a>) -> Result<Self> {
        let columns = MomentColumns { wholes: wanted.whole.then(Vec::new), ..Default::default() };
        let (reader, numbers, owners) = (Reader::new(source, shard)?, Vec::new(), Vec::new());
        Ok(Self { wanted, reader, numbers, owners, columns })
    }

    /// Adds the values that the reader holds, given the owner of each of its rows.
    fn add(&mut self, owners: &[Ordinal], length: usize) {
        let Self { wanted, reader, numbers, columns, .. } = self;
        let (owners, none) = (reader.values.per_code(owners, &mut self.owners), Moments::default());
        if wanted.sum || wanted.min || wanted.max {
            reader.numbers(numbers);
        }
        if wanted.count {
            grow(&mut columns.counts, length, &0);
            count_into(&mut columns.counts, owners);
        }
        if wanted.sum {
            grow(&mut columns.sums, length, &none.sum);
            add_up(&mut columns.sums, owners, numbers);
        }
        if wanted.min {
            grow(&mut columns.mins, length, &none.min);
            keep_best(&mut columns.mins, owners, numbers, |a, b| a < b);
        }
        if wanted.max {
            grow(&mut columns.maxes, length, &none.max);
            keep_best(&mut columns.maxes, owners, numbers, |a, b| a > b);
        }
        if wanted.squares {
            grow(&mut columns.deviations, length, &RunningDeviations::default());
            for (&owner, &number) in owners.iter().zip(&*numbers) {
                columns.deviations[owner as usize].add(number);
            }
            grow(&mut columns.squares, length, &none.sum);
            numbers.iter_mut().for_each(|value| *value *= *value);
            add_up(&mut columns.squares, owners, numbers);
        }
        if let Some(wholes) = &mut columns.wholes {
            grow(wholes, length, &Whole::NONE);
            let encoding = reader.kind().encoding();
            for (&owner, &code) in owners.iter().zip(&reader.values.codes) {
                let (all, value) = (&mut wholes[owner as usize], encoding.to_whole(code));
                *all = all.merged(Whole { sum: value, min: value, max: value });
            }
        }
    }
}

impl<'a> Collector<'a> for MomentsCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        match self.wanted.sum || self.wanted.min || self.wanted.max {
            true => self.reader.read(block)?,
            false => self.reader.read_rows(block)?,
        }
        self.add(block.owners, block.owner_count);
        Ok(())
    }

    /// A column knows its least and greatest value, which count if no row was deleted.
    fn collect_segment(&mut self, segment: &SegmentReader) -> Result<bool> {
        let only_extremes = !(self.wanted.count || self.wanted.sum);
        let stored =
            self.reader.stored().filter(|_| only_extremes && segment.searchable().is_none());
        let Some((least, greatest)) = stored.and_then(|stored| stored.column.bounds()) else {
            return Ok(false);
        };
        self.reader.read_codes(&[least, greatest])?;
        self.add(&[0, 0], 1);
        Ok(true)
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        Ok(Part::Moments(self.columns.get(owner as usize)))
    }

    fn parts(&mut self, owners: &[Ordinal]) -> Result<PartColumn> {
        Ok(PartColumn::Moments(self.columns.take(owners)))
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
