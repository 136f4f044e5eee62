//! How much a document gives to index.
//!
//! `copy_to`, multi-fields, `null_value` and `include_in_parent` repeat values, so a small document
//! can take any amount of memory to invert. Its weight counts each value once for each field and
//! row that it goes to.

use shoal_base::memory;

use crate::{Error, Result};

/// What a value weighs besides its bytes.
const VALUE: usize = 6;
/// The weight of a byte of source that the sizes of the shards' buffers allow for.
const ORDINARY: usize = 4;

pub(super) struct Weight {
    total: usize,
    ordinary: usize,
    most: usize,
}

impl Weight {
    pub fn new(source: &str) -> Self {
        let ordinary = ORDINARY * source.len();
        Self { total: 0, ordinary, most: ordinary + memory::limit() / 8 }
    }

    /// Counts a value of that many bytes. A document that was `accepted` earlier is never refused.
    #[inline]
    pub fn add(&mut self, bytes: usize, accepted: bool) -> Result<()> {
        self.total += VALUE + bytes;
        if self.total <= self.most || accepted { Ok(()) } else { Err(self.refusal()) }
    }

    /// What the document weighs beyond an ordinary one of its size.
    pub fn excess(&self) -> usize {
        self.total.saturating_sub(self.ordinary)
    }

    #[cold]
    fn refusal(&self) -> Error {
        Error::Document(format!(
            "the document has more than {} MB of values to index, counting each copy for \
             [copy_to] and multi-fields: make fewer copies, or raise SHOAL_MEMORY_BUDGET",
            self.most >> 20
        ))
    }
}
