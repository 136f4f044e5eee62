//! The first of `docvalue_fields`' values for many hits of one segment at once, as cells of a
//! table. A date is its milliseconds.

use shoal_base::cancel;
use shoal_index::{Column, DocId, FieldReader, SegmentReader};
use shoal_mapping::{Field, ValueKind};
use shoal_query::Context;
use shoal_search::Result;
use shoal_search::table::{Cell, CellsBuilder};

/// One field in one segment, which may not have it.
pub struct ColumnFetcher<'a>(Option<(&'a Field, FieldReader<'a>, Column<'a>)>);

impl<'a> ColumnFetcher<'a> {
    /// `None` for a field that has to be fetched a hit at a time: metadata, a pattern, or one with
    /// values that are held by their digests.
    pub fn new(
        name: &str,
        context: &Context<'a>,
        reader: &'a SegmentReader,
    ) -> Result<Option<Self>> {
        if name.starts_with('_') || name.contains('*') {
            return Ok(None);
        }
        let Some(field) = context.mapping.field(name) else { return Ok(Some(Self(None))) };
        let Some(stored) = reader.segment().field(&field.name) else { return Ok(Some(Self(None))) };
        let column = stored.column()?.filter(|_| field.kind.value_kind() != ValueKind::Point);
        let has_digests = stored.digests()?.is_some();
        Ok(column.filter(|_| !has_digests).map(|column| Self(Some((field, stored, column)))))
    }

    /// The first of `docs` that has several values.
    pub fn with_several_values(&self, docs: &[DocId]) -> Option<DocId> {
        let (.., column) = self.0.filter(|(.., column)| !column.is_single_valued())?;
        docs.iter().copied().find(|&doc| column.range(doc).len() > 1)
    }

    /// Adds a cell for each of `docs`.
    pub fn fetch(&self, docs: &[DocId], cells: &mut CellsBuilder) -> Result<()> {
        let Some((field, stored, column)) = self.0 else {
            docs.iter().for_each(|_| cells.push(Cell::Null));
            return Ok(());
        };
        let codes: Vec<_> = docs.iter().map(|&doc| column.first(doc)).collect();
        let Some(encoding) = field.kind.encoding() else {
            return add_terms(field, stored, &codes, cells);
        };
        let is_as_stored = !matches!(
            field.kind.value_kind(),
            ValueKind::Boolean | ValueKind::Float { bits: ..64 }
        );
        for code in codes {
            match code.map(|code| stored.encoding(encoding).convert(code, encoding)) {
                None => cells.push(Cell::Null),
                Some(code) if is_as_stored => cells.push(Cell::of_code(encoding, code)),
                Some(code) => cells.push(Cell::of(&field.kind.to_json(code))),
            }
        }
        Ok(())
    }
}

/// Reads each distinct term once, in the order of the dictionary.
fn add_terms(
    field: &Field,
    stored: FieldReader,
    ordinals: &[Option<u64>],
    cells: &mut CellsBuilder,
) -> Result<()> {
    let mut wanted: Vec<u64> = ordinals.iter().copied().flatten().collect();
    wanted.sort_unstable();
    wanted.dedup();
    let (mut places, is_text) = (Vec::new(), field.kind.value_kind() == ValueKind::String);
    if let Some(mut cursor) = stored.terms().map(|terms| terms.cursor()) {
        for &ordinal in &wanted {
            cursor.seek_ordinal(ordinal)?;
            places.push(match is_text {
                true => cells.add_text(cursor.term()),
                false => cells.add_text(field.kind.term_text(cursor.term()).as_bytes()),
            });
        }
    }
    cancel::check_for(ordinals.len());
    for ordinal in ordinals {
        match ordinal.and_then(|ordinal| places.get(wanted.binary_search(&ordinal).ok()?)) {
            Some(&place) => cells.push_text(place),
            None => cells.push(Cell::Null),
        }
    }
    Ok(())
}
