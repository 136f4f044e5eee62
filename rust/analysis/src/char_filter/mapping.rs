//! The `mapping` character filter: replaces the longest key at each place.

use std::ops::Range;

use foldhash::HashMap;

use super::CharFilter;
use crate::error::Result;
use crate::options::{Options, split_rule};

pub struct Mapping {
    /// Keys and their replacements by first character, longest key first.
    rules: HashMap<char, Vec<(String, String)>>,
}

impl Mapping {
    pub fn new(options: &mut Options) -> Result<Self> {
        let mut rules = HashMap::<char, Vec<(String, String)>>::default();
        for rule in options.list("mappings")?.ok_or_else(|| options.missing("mappings"))? {
            let malformed = || options.invalid(format!("[{rule}] is not of the form [a => b]"));
            let (key, replacement) = split_rule(&rule).ok_or_else(malformed)?;
            let alike = rules.entry(key.chars().next().ok_or_else(malformed)?).or_default();
            if alike.iter().any(|(other, _)| *other == key) {
                return Err(options.invalid(format!("[{key}] is mapped twice")));
            }
            alike.push((key, replacement));
        }
        for alike in rules.values_mut() {
            alike.sort_by_key(|(key, _)| std::cmp::Reverse(key.len()));
        }
        Ok(Self { rules })
    }
}

impl CharFilter for Mapping {
    fn edit(&self, text: &str, replace: &mut dyn FnMut(Range<usize>, &str)) {
        let mut at = 0;
        while let Some(c) = text[at..].chars().next() {
            let mut alike = self.rules.get(&c).into_iter().flatten();
            match alike.find(|(key, _)| text[at..].starts_with(key)) {
                Some((key, replacement)) => {
                    replace(at..at + key.len(), replacement);
                    at += key.len();
                }
                None => at += c.len_utf8(),
            }
        }
    }
}
