//! Queries as text, in a syntax close to Lucene's. It is for people, and is not parsed back.

use std::fmt::{Display, Formatter, Result};

use crate::Query;
use crate::queries::dispatch;

/// Long lists are cut after this many items.
const SHOWN: usize = 100;

/// Text if it is UTF-8, and otherwise hexadecimal.
pub(crate) struct Bytes<'a>(pub &'a [u8]);

impl Display for Bytes<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match str::from_utf8(self.0) {
            Ok(text) if !text.contains('\0') => f.write_str(text),
            _ => write!(f, "{:x?}", self.0),
        }
    }
}

pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    shown.extend(items.next().map(|_| "...".into()));
    shown.join(separator)
}

pub(crate) fn terms(terms: &[Vec<u8>]) -> String {
    list(terms.iter().map(|term| Bytes(term)), " ")
}

/// A query with the parentheses that it needs beside others.
pub(crate) fn clause(query: &Query) -> String {
    if matches!(query, Query::Bool(_)) { format!("({query})") } else { query.to_string() }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> Result {
        dispatch!(self, leaf => leaf.fmt(f), compound => compound.fmt(f))
    }
}
