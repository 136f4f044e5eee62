//! Gives each pair of an owner and a code an ordinal, in the order that they are met.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use shoal_search::columnar::Budget;

use crate::Result;
use crate::block::Ordinal;

const UNKNOWN: Ordinal = Ordinal::MAX;

/// About what a pair takes, with the slack of the table and of the arrays that it indexes.
const PAIR_SIZE: usize = 64;

#[derive(Default)]
pub(super) struct Table {
    pairs: Vec<(Ordinal, u64)>,
    ordinals: HashTable<Ordinal>,
    hasher: RandomState,
    /// A block's ordinals, by owner and code, when there are few enough of both.
    direct: Vec<Ordinal>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    #[inline]
    pub fn pair(&self, ordinal: Ordinal) -> (Ordinal, u64) {
        self.pairs[ordinal as usize]
    }

    pub fn find(&self, owner: Ordinal, code: u64) -> Option<Ordinal> {
        let hash = self.hasher.hash_one((owner, code));
        self.ordinals.find(hash, |&it| self.pair(it) == (owner, code)).copied()
    }

    #[inline]
    pub fn ordinal(&mut self, owner: Ordinal, code: u64) -> Ordinal {
        let Self { pairs, ordinals, hasher, .. } = self;
        let hash = hasher.hash_one((owner, code));
        if let Some(&known) = ordinals.find(hash, |&it| pairs[it as usize] == (owner, code)) {
            return known;
        }
        let new = pairs.len() as Ordinal;
        pairs.push((owner, code));
        ordinals.insert_unique(hash, new, |&it| hasher.hash_one(pairs[it as usize]));
        new
    }

    /// Replaces `out` with the ordinal of each row. Owners are below `owner_count`, and codes
    /// within `bounds`.
    pub fn assign(
        &mut self,
        (owners, owner_count): (&[Ordinal], usize),
        (codes, bounds): (&[u64], Option<(u64, u64)>),
        out: &mut Vec<Ordinal>,
        budget: &Budget,
    ) -> Result<()> {
        let before = self.len();
        out.resize(codes.len(), 0);
        let rows = out.iter_mut().zip(owners.iter().zip(codes));
        let (least, greatest) = bounds.unwrap_or((0, u64::MAX));
        let width = (greatest - least).saturating_add(1);
        if width.saturating_mul(owner_count as u64) <= codes.len() as u64 {
            let mut direct = std::mem::take(&mut self.direct);
            direct.clear();
            direct.resize(width as usize * owner_count, UNKNOWN);
            for (out, (&owner, &code)) in rows {
                let slot = &mut direct[(u64::from(owner) * width + (code - least)) as usize];
                if *slot == UNKNOWN {
                    *slot = self.ordinal_rarely(owner, code);
                }
                *out = *slot;
            }
            self.direct = direct;
        } else {
            // Sorted input repeats its last pair, which spares the hashing.
            let mut last = (UNKNOWN, 0, 0);
            for (out, (&owner, &code)) in rows {
                if (last.0, last.1) != (owner, code) {
                    last = (owner, code, self.ordinal(owner, code));
                }
                *out = last.2;
            }
        }
        Ok(budget.charge((self.len() - before) * PAIR_SIZE)?)
    }

    #[cold]
    fn ordinal_rarely(&mut self, owner: Ordinal, code: u64) -> Ordinal {
        self.ordinal(owner, code)
    }
}
