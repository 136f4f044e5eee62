//! The counts that scores depend on, in a form that can be added up across shards.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use shoal_index::{FieldStats, SegmentReader};
use shoal_query::Query;

use crate::{Binder, Result};

/// The statistics of the fields and terms that one query scores by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    fields: BTreeMap<String, FieldStats>,
    /// Document frequencies, by field and term.
    doc_freqs: BTreeMap<String, BTreeMap<ByteBuf, u64>>,
}

impl Statistics {
    /// The statistics that `query` needs from these segments: the first phase of a DFS search.
    pub fn gather(query: &Query, segments: &[Arc<SegmentReader>]) -> Result<Self> {
        let mut gathered = Self::default();
        Binder::new(segments).recording(&mut gathered).bind(query, 1.0)?;
        Ok(gathered)
    }

    /// Adds another shard's statistics to these.
    pub fn add(&mut self, other: &Self) {
        for (field, stats) in &other.fields {
            let sum = self.fields.entry(field.clone()).or_default();
            sum.doc_count += stats.doc_count;
            sum.total_term_freq += stats.total_term_freq;
        }
        for (field, terms) in &other.doc_freqs {
            terms.iter().for_each(|(term, doc_freq)| *self.doc_freq_mut(field, term) += doc_freq);
        }
    }

    pub(crate) fn field(&self, field: &str) -> Option<FieldStats> {
        self.fields.get(field).copied()
    }

    pub(crate) fn set_field(&mut self, field: &str, stats: FieldStats) {
        self.fields.insert(field.to_owned(), stats);
    }

    pub(crate) fn doc_freq(&self, field: &str, term: &[u8]) -> Option<u64> {
        self.doc_freqs.get(field)?.get(Bytes::new(term)).copied()
    }

    pub(crate) fn doc_freq_mut(&mut self, field: &str, term: &[u8]) -> &mut u64 {
        self.doc_freqs.entry(field.into()).or_default().entry(ByteBuf::from(term)).or_default()
    }
}
