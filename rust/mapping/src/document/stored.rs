//! The values of the fields that have `store`.
//!
//! A document keeps them as one JSON object of arrays, or as nothing if it has none. Those of a
//! nested row are such an object under `..N`, where N is how many rows before the document's own it
//! stands. No field has such a name.

use serde_json::{Map, Value, json};

type Values = Map<String, Value>;

#[derive(Default)]
pub(super) struct Stored {
    /// The document's values, and then those of each nested object that the walk is in.
    open: Vec<Values>,
    /// The values of each finished nested row, with its place among the document's rows.
    ended: Vec<(usize, Values)>,
}

impl Stored {
    pub fn add(&mut self, level: usize, field: &str, value: Value) {
        self.open.resize(self.open.len().max(level + 1), Values::new());
        if let Value::Array(values) = self.open[level].entry(field).or_insert(json!([])) {
            values.push(value);
        }
    }

    pub fn end_row(&mut self, level: usize, row: usize) {
        let values = self.open.get_mut(level).map(std::mem::take);
        self.ended.extend(values.filter(|values| !values.is_empty()).map(|values| (row, values)));
    }

    pub fn finish(&mut self, nested_rows: usize) -> Option<String> {
        let mut own = std::mem::take(self.open.first_mut()?);
        own.extend(
            self.ended.drain(..).map(|(row, values)| (key(nested_rows - row), values.into())),
        );
        Some(Value::from(own).to_string())
    }
}

fn key(distance: usize) -> String {
    format!("..{distance}")
}

/// The stored values of the row that stands `distance` before a document's own.
pub fn stored_in_row(stored: &[u8], distance: u32) -> Values {
    let mut all: Values = serde_json::from_slice(stored).unwrap_or_default();
    if distance == 0 {
        all.retain(|_, values| values.is_array());
        return all;
    }
    match all.swap_remove(&key(distance as usize)) {
        Some(Value::Object(values)) => values,
        _ => Values::new(),
    }
}
