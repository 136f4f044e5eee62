//! Gives each pair of an owner and a code an ordinal, in the order that they are met.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use shoal_base::cancel;

use crate::block::Ordinal;
use crate::{Error, Result};

const UNKNOWN: Ordinal = Ordinal::MAX;

/// The top bit of an ordinal is kept free, to mark null keys.
const MOST_PAIRS: usize = 1 << 31;

/// Past this many slots an array misses the cache as often as a hash table does.
const MOST_SLOTS: u64 = 1 << 22;

/// Filling this many slots costs about what hashing one row does.
const SLOTS_PER_ROW: u64 = 32;

#[derive(Default)]
pub(super) struct Table {
    pairs: Vec<(Ordinal, u64)>,
    /// The ordinals of the pairs that have no slot.
    hashed: HashTable<Ordinal>,
    hasher: RandomState,
    /// The ordinals of owner 0, by code from `first_code` on. The range never shrinks.
    slots: Vec<Ordinal>,
    first_code: u64,
    rows_seen: u64,
    /// One block's ordinals, by owner and code, when it has few enough of both.
    grid: Vec<Ordinal>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    #[inline]
    pub fn pair(&self, ordinal: Ordinal) -> (Ordinal, u64) {
        self.pairs[ordinal as usize]
    }

    #[inline]
    fn slot(&self, owner: Ordinal, code: u64) -> Option<usize> {
        let at = code.checked_sub(self.first_code)?;
        (owner == 0 && at < self.slots.len() as u64).then_some(at as usize)
    }

    #[inline]
    pub fn find(&self, owner: Ordinal, code: u64) -> Option<Ordinal> {
        if let Some(at) = self.slot(owner, code) {
            return Some(self.slots[at]).filter(|&ordinal| ordinal != UNKNOWN);
        }
        let hash = self.hasher.hash_one((owner, code));
        self.hashed.find(hash, |&ordinal| self.pair(ordinal) == (owner, code)).copied()
    }

    #[inline]
    pub fn ordinal(&mut self, owner: Ordinal, code: u64) -> Ordinal {
        self.find(owner, code).unwrap_or_else(|| self.insert(owner, code))
    }

    #[cold]
    fn insert(&mut self, owner: Ordinal, code: u64) -> Ordinal {
        let (new, slot) = (self.len() as Ordinal, self.slot(owner, code));
        let Self { pairs, hashed, hasher, slots, .. } = self;
        pairs.push((owner, code));
        let hash = |&ordinal: &Ordinal| hasher.hash_one(pairs[ordinal as usize]);
        match slot {
            Some(at) => slots[at] = new,
            None => _ = hashed.insert_unique(hash(&new), new, hash),
        }
        new
    }

    /// Replaces `out` with the ordinal of each row. Owners are below `owner_count`, and codes
    /// within `bounds`.
    pub fn assign(
        &mut self,
        (owners, owner_count): (&[Ordinal], usize),
        (codes, bounds): (&[u64], Option<(u64, u64)>),
        out: &mut Vec<Ordinal>,
    ) -> Result<()> {
        if self.len() + codes.len() >= MOST_PAIRS {
            return Err(Error::TooManyBuckets(MOST_PAIRS));
        }
        self.rows_seen += codes.len() as u64;
        out.resize(codes.len(), 0);
        match bounds {
            Some(bounds) if owner_count == 1 && self.cover(bounds) => self.by_slot(codes, out),
            Some(bounds) if self.by_grid(owners, codes, bounds, out) => {}
            _ => self.by_hash(owners, codes, out),
        }
        Ok(())
    }

    /// Makes slots for a range of codes, if the rows so far are worth it.
    fn cover(&mut self, (mut least, mut greatest): (u64, u64)) -> bool {
        if self.slot(0, least).and(self.slot(0, greatest)).is_some() {
            return true;
        }
        // Room to spare on the side that grows, so that the slots are seldom made again.
        let (first, length) = (self.first_code, self.slots.len() as u64);
        if length > 0 {
            let last = first + (length - 1);
            least = if least < first { least.saturating_sub(length / 2) } else { first };
            greatest = if greatest > last { greatest.saturating_add(length / 2) } else { last };
        }
        if greatest - least >= MOST_SLOTS.min(SLOTS_PER_ROW * self.rows_seen) {
            return false;
        }
        (self.first_code, self.slots) = (least, vec![UNKNOWN; (greatest - least) as usize + 1]);
        for (ordinal, &(owner, code)) in (0..).zip(&self.pairs) {
            if let Some(at) = self.slot(owner, code) {
                self.slots[at] = ordinal;
            }
        }
        true
    }

    fn by_slot(&mut self, codes: &[u64], out: &mut [Ordinal]) {
        let (slots, first, mut bits) = (self.slots.as_slice(), self.first_code, 0);
        for (out, &code) in out.iter_mut().zip(codes) {
            *out = slots[(code - first) as usize];
            bits |= *out;
        }
        // No branch above, since after the first few blocks a new code is rare.
        if bits == UNKNOWN {
            for (out, &code) in out.iter_mut().zip(codes).filter(|row| *row.0 == UNKNOWN) {
                *out = self.ordinal(0, code);
            }
        }
    }

    /// Does nothing, and says so, if the grid would have more cells than the block has rows.
    fn by_grid(
        &mut self,
        owners: &[Ordinal],
        codes: &[u64],
        (least, greatest): (u64, u64),
        out: &mut [Ordinal],
    ) -> bool {
        let (low, high) = owners
            .iter()
            .fold((UNKNOWN, 0), |(low, high), &owner| (owner.min(low), owner.max(high)));
        let width = (greatest - least).saturating_add(1);
        let cells = width.saturating_mul(u64::from(high.saturating_sub(low)) + 1);
        if cells > codes.len() as u64 {
            return false;
        }
        let mut grid = std::mem::take(&mut self.grid);
        grid.clear();
        grid.resize(cells as usize, UNKNOWN);
        for (out, (&owner, &code)) in out.iter_mut().zip(owners.iter().zip(codes)) {
            let cell = &mut grid[(u64::from(owner - low) * width + (code - least)) as usize];
            if *cell == UNKNOWN {
                *cell = self.ordinal_rarely(owner, code);
            }
            *out = *cell;
        }
        self.grid = grid;
        true
    }

    /// Sorted input comes in long runs of one pair, and each is looked up once.
    fn by_hash(&mut self, owners: &[Ordinal], codes: &[u64], out: &mut [Ordinal]) {
        const STRIDE: usize = 64;
        let mut last = (UNKNOWN, 0, 0);
        let rows = owners.chunks(STRIDE).zip(codes.chunks(STRIDE));
        for (out, (owners, codes)) in out.chunks_mut(STRIDE).zip(rows) {
            cancel::check();
            if codes[0] == last.1
                && codes.iter().fold(0, |any, code| any | (code ^ last.1)) == 0
                && owners.iter().fold(0, |any, owner| any | (owner ^ last.0)) == 0
            {
                out.fill(last.2);
                continue;
            }
            for (out, (&owner, &code)) in out.iter_mut().zip(owners.iter().zip(codes)) {
                if (last.0, last.1) != (owner, code) {
                    last = (owner, code, self.ordinal(owner, code));
                }
                *out = last.2;
            }
        }
    }

    #[cold]
    fn ordinal_rarely(&mut self, owner: Ordinal, code: u64) -> Ordinal {
        self.ordinal(owner, code)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn slots_grids_and_hashes_agree_with_a_map() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut table, mut known, mut out) = (Table::default(), HashMap::new(), Vec::new());
            let centre = rng.choice([0, 1 << 63, u64::MAX]).unwrap();
            for _ in 0..12 {
                let reach = rng.choice([0, 5, 300, 1 << 40]).unwrap();
                let least = centre.saturating_sub(rng.u64(..=reach));
                let greatest = centre.saturating_add(rng.u64(..=reach));
                let (owner_count, length) = (rng.u32(1..3), rng.usize(..300));
                let owners: Vec<_> = (0..length).map(|_| rng.u32(..owner_count)).collect();
                let codes: Vec<_> = (0..length).map(|_| rng.u64(least..=greatest)).collect();
                let bounds = rng.bool().then_some((least, greatest));
                let by = (&owners[..], owner_count as usize);
                table.assign(by, (&codes, bounds), &mut out).unwrap();
                for (pair, &ordinal) in owners.into_iter().zip(codes).zip(&out) {
                    let next = known.len() as Ordinal;
                    assert_eq!(ordinal, *known.entry(pair).or_insert(next), "seed {seed}");
                }
            }
            assert!(
                known
                    .iter()
                    .all(|(&(owner, code), &ordinal)| table.find(owner, code) == Some(ordinal))
            );
        }
    }
}
