//! The parts that have been built so far, which all analyzers that name them share.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::char_filter::CharFilter;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::named::Named;
use crate::tokenizer::Tokenizer;

/// The most that the synonym filters of new settings take together.
const MAX_SYNONYMS_SIZE: usize = 192 << 20;

/// Parts by their references: names, or definitions in place.
type ByReference<T> = HashMap<Value, Named<T>>;

#[derive(Default)]
pub struct Built {
    pub char_filters: ByReference<Arc<dyn CharFilter>>,
    pub tokenizers: ByReference<Arc<dyn Tokenizer>>,
    filters: ByReference<Filter>,
    /// Synonym filters, by the references of the parts that their rules go through.
    synonyms: HashMap<String, ByReference<Filter>>,
    synonyms_size: usize,
    is_limited: bool,
}

impl Built {
    /// For what a request defines. Stored settings must open whatever they take.
    pub fn limited() -> Self {
        Self { is_limited: true, ..Self::default() }
    }

    /// The filter for `reference` after the parts that `before` spells out.
    pub fn filter(
        &mut self,
        reference: &Value,
        before: &str,
        build: impl FnOnce() -> Result<Named<Filter>>,
    ) -> Result<Named<Filter>> {
        let known = self.filters.get(reference);
        if let Some(filter) = known.or_else(|| self.synonyms.get(before)?.get(reference)) {
            return Ok(filter.clone());
        }
        let filter = build()?;
        let size = filter.part.synonyms_size();
        self.synonyms_size += size;
        if self.is_limited && self.synonyms_size > MAX_SYNONYMS_SIZE {
            return Err(Error::Invalid {
                owner: format!("filter [{}]", filter.name.trim_start_matches("__anonymous__")),
                problem: format!(
                    "the synonyms of all analyzers take more than {} MB: analyzers share a \
                     synonym filter only if they have the same parts before it",
                    MAX_SYNONYMS_SIZE >> 20
                ),
            });
        }
        let table = match size {
            0 => &mut self.filters,
            _ => self.synonyms.entry(before.into()).or_default(),
        };
        table.insert(reference.clone(), filter.clone());
        Ok(filter)
    }
}

/// The part for `reference`, which is built only if `table` lacks it.
pub fn once<T: Clone>(
    table: &mut ByReference<T>,
    reference: &Value,
    build: impl FnOnce() -> Result<Named<T>>,
) -> Result<Named<T>> {
    if !table.contains_key(reference) {
        table.insert(reference.clone(), build()?);
    }
    Ok(table[reference].clone())
}
