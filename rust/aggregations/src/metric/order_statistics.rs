//! `percentiles` and `percentile_ranks` with `exact`: the shards keep every value, unsorted, and
//! a radix selection finds a value by its rank without moving or copying them.

use std::sync::Arc;

use foldhash::HashMap;
use shoal_base::cancel;
use shoal_index::SegmentReader;
use shoal_mapping::decode_f64;
use shoal_search::columnar::double_code;

use crate::Result;
use crate::block::{Block, Ordinal, for_each_run, grow};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::part::Part;
use crate::source::{Reader, Source};

/// Each pass of the selection narrows the range of codes by this many bits.
const RADIX_BITS: u32 = 12;

/// Up to this many values, copying them for a quickselect costs less than another pass.
const FEW: usize = 1 << RADIX_BITS;

/// The shards' values, as the codes of doubles.
pub(super) struct Observations<'v>(pub Vec<&'v [u64]>);

/// How the values lie around one.
struct Neighbours {
    below: usize,
    equal: usize,
    /// The greatest code below and the least above, if there are such.
    previous: u64,
    next: u64,
}

impl Observations<'_> {
    fn len(&self) -> usize {
        self.0.iter().map(|codes| codes.len()).sum()
    }

    fn codes(&self) -> impl Iterator<Item = u64> {
        let chunks = self.0.iter().flat_map(|codes| codes.chunks(1 << 16));
        chunks.inspect(|chunk| cancel::check_for(chunk.len())).flatten().copied()
    }

    /// The code that has `rank` before it in order.
    fn select(&self, mut rank: usize) -> u64 {
        let (mut low, mut high) =
            self.codes().fold((u64::MAX, 0), |(low, high), code| (code.min(low), code.max(high)));
        let mut within = self.len();
        while within > FEW && low < high {
            let (span, mut counts) = (high - low, vec![0; FEW]);
            let shift = (span.ilog2() + 1).saturating_sub(RADIX_BITS);
            let offsets = self.codes().map(|code| code.wrapping_sub(low));
            offsets
                .filter(|&offset| offset <= span)
                .for_each(|offset| counts[(offset >> shift) as usize] += 1);
            let mut digit = 0;
            while rank >= counts[digit] {
                rank -= counts[digit];
                digit += 1;
            }
            low += (digit as u64) << shift;
            (high, within) = (high.min(low.saturating_add((1 << shift) - 1)), counts[digit]);
        }
        if low == high {
            return low;
        }
        let mut few = Vec::with_capacity(within);
        self.codes().filter(|code| (low..=high).contains(code)).for_each(|code| few.push(code));
        *few.select_nth_unstable(rank).1
    }

    fn around(&self, centre: u64) -> Neighbours {
        let none = Neighbours { below: 0, equal: 0, previous: 0, next: u64::MAX };
        self.codes().fold(none, |found, code| Neighbours {
            below: found.below + usize::from(code < centre),
            equal: found.equal + usize::from(code == centre),
            previous: found.previous.max(if code < centre { code } else { 0 }),
            next: found.next.min(if code > centre { code } else { u64::MAX }),
        })
    }

    /// The value that `share` of all are below, between the two nearest; NaN if there are none.
    pub fn quantile(&self, share: f64) -> f64 {
        let Some(last) = self.len().checked_sub(1) else { return f64::NAN };
        let place = share * last as f64;
        let (rank, part) = (place as usize, place.fract());
        let code = self.select(rank);
        match (part > 0.0).then(|| self.around(code)) {
            Some(Neighbours { below, equal, next, .. }) if below + equal == rank + 1 => {
                decode_f64(code) * (1.0 - part) + decode_f64(next) * part
            }
            _ => decode_f64(code),
        }
    }

    /// The share of the values below `value`, smoothly. Half of those that equal it count.
    pub fn rank(&self, value: f64) -> f64 {
        let Neighbours { below, equal, previous, next } = self.around(double_code(value));
        let (from, to) = (decode_f64(previous), decode_f64(next));
        let more = match equal == 0 && 0 < below && below < self.len() {
            true => (value - from) / (to - from) - 0.5,
            false => equal as f64 / 2.0,
        };
        (below as f64 + more) / self.len() as f64
    }
}

pub(super) struct ObservationsPlan(pub Source);

impl Plan for ObservationsPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let reader = Reader::new(&self.0, shard)?;
        let (numbers, owners, codes, finished) = Default::default();
        Ok(Box::new(ObservationsCollector { reader, numbers, owners, codes, finished }))
    }
}

struct ObservationsCollector<'a> {
    reader: Reader<'a>,
    numbers: Vec<f64>,
    owners: Vec<Ordinal>,
    /// The codes of each owner, until they move to `finished`.
    codes: Vec<Vec<u64>>,
    finished: HashMap<Ordinal, Arc<Vec<u64>>>,
}

impl<'a> Collector<'a> for ObservationsCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { reader, numbers, owners, codes, .. } = self;
        reader.read_numbers(block, numbers)?;
        grow(codes, block.owner_count, &Vec::new());
        let owners = reader.values.per_code(block.owners, owners);
        for_each_run(owners, |range, equal| {
            let (owners, numbers) = (&owners[range.clone()], &numbers[range]);
            if equal && numbers.iter().fold(true, |all, number| all & number.is_finite()) {
                return codes[owners[0] as usize].extend(numbers.iter().copied().map(double_code));
            }
            for (&owner, &number) in owners.iter().zip(numbers).filter(|row| row.1.is_finite()) {
                codes[owner as usize].push(double_code(number));
            }
        });
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let codes = self.finished.entry(owner).or_insert_with(|| {
            Arc::new(self.codes.get_mut(owner as usize).map(std::mem::take).unwrap_or_default())
        });
        Ok(Part::Observations(codes.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selection_agrees_with_sorting() {
        for seed in 0..60 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut codes = Vec::new();
            for _ in 0..rng.usize(1..4) {
                let centre = rng.choice([0, 1 << 63, u64::MAX]).unwrap();
                let reach = rng.choice([0, 3, 5000, 1 << 40, u64::MAX]).unwrap();
                let range = centre.saturating_sub(reach)..=centre.saturating_add(reach);
                codes.extend((0..rng.usize(1..3 * FEW)).map(|_| rng.u64(range.clone())));
            }
            let mut sorted = codes.clone();
            sorted.sort_unstable();
            let observations = Observations(codes.chunks(rng.usize(500..9000)).collect());
            for rank in [0, rng.usize(..codes.len()), rng.usize(..codes.len()), codes.len() - 1] {
                assert_eq!(observations.select(rank), sorted[rank], "seed {seed}");
            }
        }
    }
}
