//! Checking that the hash table finds each document's id, and that nested rows have none.

use super::{IdsLayout, find_id};
use crate::{Result, Segment};

pub(super) fn check_ids(layout: &IdsLayout, segment: &Segment) -> Result<()> {
    let (file, max_doc) = (&segment.file, segment.max_doc());
    let nested = segment.nested_rows().map(|rows| rows.present()).transpose()?.flatten();
    for doc in 0..max_doc {
        let id = segment.doc_id(doc)?;
        let is_valid = if nested.is_some_and(|nested| nested.contains(doc)) {
            id.is_empty() && doc + 1 < max_doc
        } else {
            let last = find_id(file, layout, segment.id(), max_doc, id.as_bytes())?;
            last.is_some_and(|last| last >= doc)
        };
        if !is_valid {
            return Err(file.corrupt(format!("row {doc} does not agree with its id")));
        }
    }
    Ok(())
}
