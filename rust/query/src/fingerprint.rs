//! A hash of a query, for finding it again in a cache or among its sibling clauses.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::{FixedState, FoldHasher};

use crate::Query;
use crate::kind::{CompoundQuery, LeafQuery};
use crate::queries::dispatch;

/// Equal queries have equal fingerprints. Others may too, so compare the queries to be sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub hash: u64,
    /// About how many bytes of memory the query holds.
    pub size: usize,
}

/// A hasher that also adds up the size of what it hashes.
pub(crate) struct Fingerprinter {
    hasher: FoldHasher<'static>,
    size: usize,
}

impl Fingerprinter {
    /// Counts memory that the query holds but does not hash.
    pub fn add_size(&mut self, bytes: usize) {
        self.size += bytes;
    }

    pub fn add_float(&mut self, number: f64) {
        // Adding zero turns -0 into the 0 that it equals.
        self.write_u64((number + 0.0).to_bits());
    }
}

impl Hasher for Fingerprinter {
    fn write(&mut self, bytes: &[u8]) {
        self.size += bytes.len();
        self.hasher.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}

impl Query {
    pub fn fingerprint(&self) -> Fingerprint {
        let mut state = Fingerprinter { hasher: FixedState::default().build_hasher(), size: 0 };
        self.feed(&mut state);
        Fingerprint { hash: state.finish(), size: state.size }
    }

    fn feed(&self, state: &mut Fingerprinter) {
        state.add_size(size_of::<Self>());
        std::mem::discriminant(self).hash(state);
        dispatch!(self, leaf => leaf.fingerprint(state), compound => compound.fingerprint(state));
        self.for_each_clause(|clause, role| {
            state.write_u8(role as u8);
            clause.feed(state);
        });
    }
}
