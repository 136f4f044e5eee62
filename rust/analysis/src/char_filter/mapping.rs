//! The `mapping` character filter: replaces the longest key at each place.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::CharFilter;
use crate::error::Result;
use crate::options::{PartOptions, split_rule};

pub struct Mapping {
    rules: HashMap<String, String>,
    /// How long the keys are that start with each character.
    lengths: HashMap<char, BTreeSet<usize>>,
}

impl Mapping {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let mut mapping = Self { rules: HashMap::default(), lengths: HashMap::default() };
        for rule in options.list("mappings")?.ok_or_else(|| options.missing("mappings"))? {
            let malformed = || options.invalid(format!("[{rule}] is not of the form [a => b]"));
            let (key, replacement) = split_rule(&rule).ok_or_else(malformed)?;
            let first = key.chars().next().ok_or_else(malformed)?;
            mapping.lengths.entry(first).or_default().insert(key.len());
            if mapping.rules.insert(key.clone(), replacement).is_some() {
                return Err(options.invalid(format!("[{key}] is mapped twice")));
            }
        }
        Ok(mapping)
    }
}

impl CharFilter for Mapping {
    fn edit(&self, text: &str, replace: &mut dyn FnMut(Range<usize>, &str) -> bool) {
        let mut at = 0;
        while let Some(c) = text[at..].chars().next() {
            let mut lengths = self.lengths.get(&c).into_iter().flatten().rev();
            match lengths.find_map(|length| self.rules.get_key_value(text.get(at..at + length)?)) {
                Some((key, replacement)) if !replace(at..at + key.len(), replacement) => return,
                Some((key, _)) => at += key.len(),
                None => at += c.len_utf8(),
            }
        }
    }

    fn growth(&self) -> f64 {
        self.rules.iter().map(|(key, new)| new.len() as f64 / key.len() as f64).fold(1.0, f64::max)
    }
}
