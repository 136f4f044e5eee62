//! Which primary wrote which part of a copy's history.

use serde::{Deserialize, Serialize};
use shoal_index::DocMeta;

/// Each primary term that has operations, with the first sequence number of those, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms(pub Vec<(u64, u64)>);

impl Terms {
    /// Takes in the next operation.
    #[inline]
    pub fn note(&mut self, meta: &DocMeta) {
        if self.last() != meta.primary_term {
            self.0.push((meta.primary_term, meta.seq_no));
        }
    }

    /// The latest term, or 0 before the first operation.
    pub fn last(&self) -> u64 {
        self.0.last().map_or(0, |&(term, _)| term)
    }

    /// The term of an operation that has been noted.
    pub fn of(&self, seq_no: u64) -> u64 {
        self.0.iter().rfind(|&&(_, first)| first <= seq_no).map_or(0, |&(term, _)| term)
    }

    pub fn up_to(&self, seq_no: i64) -> Self {
        Self(self.0.iter().copied().take_while(|&(_, first)| first as i64 <= seq_no).collect())
    }
}
