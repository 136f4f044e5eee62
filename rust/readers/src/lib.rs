//! The work on each row of a file that is being loaded. Everything ends as JSON Lines.
//!
//! A table is read twice: a [`Survey`] learns what its columns hold, and a [`Converter`] writes its
//! rows. [`ArraySplitter`] takes JSON arrays apart, [`whole_items`] finds where a bulk file may be
//! cut, and [`DatedName`] sorts documents by the index that their dates name.

mod bulk;
mod convert;
mod dated_name;
mod dates;
mod json_array;
mod json_nan;
mod json_wrapper;
mod notes;
mod numbers;
mod records;
mod survey;
mod totals;
mod versions;

pub use bulk::whole_items;
pub use convert::{Column, Converter, Fractions, Kind};
pub use dated_name::{DatedName, Placeholder};
pub use dates::Order;
pub use json_array::ArraySplitter;
pub use json_nan::nan_as_null;
pub use json_wrapper::outline;
pub use numbers::{Decimal, widen};
pub use records::Layout;
pub use survey::{Finding, Fit, Survey};

/// Documents, one on each line, and what could not become one.
#[derive(Default, Debug)]
pub struct Documents {
    pub data: Vec<u8>,
    /// For each document, the line of the input where it begins.
    pub lines: Vec<u64>,
    pub refused: Vec<Refused>,
}

/// A row that is left out, or, as an error, the place beyond which an input cannot be read.
#[derive(Debug)]
pub struct Refused {
    pub line: u64,
    pub reason: String,
    pub text: String,
}

impl Refused {
    fn new(line: u64, reason: impl Into<String>, text: &[u8]) -> Self {
        Self { line, reason: reason.into(), text: String::from_utf8_lossy(text).into() }
    }
}

const MAX_DOCUMENT_BYTES: usize = 100 << 20;

/// A value as a message quotes it.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("[{}...]", &text[..end]),
        None => format!("[{text}]"),
    }
}
