//! The counts that scores depend on, in a form that can be added up across shards.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_index::{FieldStats, SegmentReader};
use shoal_query::Query;

use crate::{Binder, Result};

/// The statistics of the fields and terms that one query scores by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    fields: BTreeMap<String, FieldStats>,
    /// By field and term, sorted; a list, since JSON keys cannot be bytes.
    doc_freqs: Vec<(String, Vec<u8>, u64)>,
}

impl Statistics {
    /// What binding `query` to these segments asks for: the first phase of a DFS search.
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
        for (field, term, doc_freq) in &other.doc_freqs {
            *self.doc_freq_mut(field, term) += doc_freq;
        }
    }

    pub(crate) fn field(&self, field: &str) -> Option<FieldStats> {
        self.fields.get(field).copied()
    }

    pub(crate) fn set_field(&mut self, field: &str, stats: FieldStats) {
        self.fields.insert(field.to_owned(), stats);
    }

    pub(crate) fn doc_freq(&self, field: &str, term: &[u8]) -> Option<u64> {
        self.find(field, term).ok().map(|at| self.doc_freqs[at].2)
    }

    pub(crate) fn doc_freq_mut(&mut self, field: &str, term: &[u8]) -> &mut u64 {
        let at = self.find(field, term).unwrap_or_else(|at| {
            self.doc_freqs.insert(at, (field.to_owned(), term.to_vec(), 0));
            at
        });
        &mut self.doc_freqs[at].2
    }

    fn find(&self, field: &str, term: &[u8]) -> std::result::Result<usize, usize> {
        self.doc_freqs.binary_search_by(|entry| (&*entry.0, &*entry.1).cmp(&(field, term)))
    }
}
