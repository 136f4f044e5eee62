//! Reading a field of 64-bit whole numbers as the terms of a `big_integer`, once it has widened.
//!
//! Widening rewrites no file. The first search converts the field of each older segment in memory,
//! where it takes about as much as on disk. A merge with a newer segment writes the terms.

use std::sync::Arc;

use crate::builder::TermsBuilder;
use crate::contents::FieldLayout;
use crate::file::{File, FileWriter};
use crate::{DocId, FieldKind, FieldReader, Result};

/// The field as terms, in a file of its own in memory.
pub(crate) fn convert(field: FieldReader) -> Result<(FieldLayout, File)> {
    let segment = field.segment;
    let unreadable = || field.file.corrupt(format!("{} has no whole numbers", field.name()));
    let encoding = field.layout.encoding.ok_or_else(unreadable)?;
    let mut terms = TermsBuilder::new(kind(field.kind().has_column()));
    for (doc, code) in values(field)? {
        terms.add_big_integer(doc, encoding.to_whole(code));
    }
    let mut out = FileWriter::new(Vec::new(), segment.id());
    let layout = terms.write(&mut out, field.name().to_owned(), segment.max_doc())?;
    let file = File::open(segment.file_name().to_owned(), Arc::new(out.finish(&[])?))?;
    Ok((layout.ok_or_else(unreadable)?, file))
}

/// How a `big_integer` is stored.
pub(crate) fn kind(column: bool) -> FieldKind {
    FieldKind::Terms { freqs: false, positions: false, norms: false, column }
}

/// Each code with its row, in row order: from the column, or else from the postings.
fn values(field: FieldReader) -> Result<Vec<(DocId, u64)>> {
    let mut values = Vec::new();
    if let Some(column) = field.column()? {
        for doc in 0..field.segment.max_doc() {
            values.extend(column.values(doc).map(|code| (doc, code)));
        }
    } else if let Some(terms) = field.terms() {
        let mut cursor = terms.cursor();
        while cursor.advance()? {
            let code = cursor.term().try_into().map(u64::from_be_bytes);
            let code = code.map_err(|_| field.file.corrupt("a number is not eight bytes long"))?;
            field.postings(cursor.info())?.for_each(|doc, _, _| values.push((doc, code)));
        }
        values.sort_unstable();
    }
    Ok(values)
}
