//! Feeds parsed documents to a segment builder: the analysis of text happens here.

use std::io::Write;
use std::sync::Arc;

use shoal_mapping::{Entry, Field, FieldType, Mapping, ParsedDocs};

use crate::{DocId, DocMeta, FieldId, FieldKind, Result, SegmentBuilder};

const PLAIN_TERMS: FieldKind =
    FieldKind::Terms { freqs: false, positions: false, norms: false, column: false };

pub struct Inverter<W> {
    builder: SegmentBuilder<W>,
    /// The mapping of the last document, and the builder's id for those of its fields seen so far.
    mapping: Option<Arc<Mapping>>,
    ids: Vec<Option<FieldId>>,
}

impl<W: Write> Inverter<W> {
    pub fn new(builder: SegmentBuilder<W>) -> Self {
        Self { builder, mapping: None, ids: Vec::new() }
    }

    /// Adds a document's nested rows and then its own, whose number it returns.
    pub fn add(&mut self, docs: &ParsedDocs, doc: usize, meta: &DocMeta) -> Result<DocId> {
        let mapping = docs.mapping();
        if !self.mapping.as_ref().is_some_and(|last| Arc::ptr_eq(last, mapping)) {
            self.mapping = Some(mapping.clone());
            self.ids = vec![None; mapping.fields().len()];
        }
        for entry in docs.entries(doc) {
            match entry {
                Entry::Number(at, value) => {
                    let id = self.declare(at, &mapping.fields()[at as usize]);
                    self.builder.add_number(id, value);
                }
                Entry::Bytes(at, value) => {
                    self.add_bytes(at, &mapping.fields()[at as usize], value)
                }
                Entry::EndNestedRow => drop(self.builder.end_nested_row()?),
            }
        }
        self.builder.end_document(meta, &docs.stored_source(doc), docs.stored_fields(doc))
    }

    pub fn add_tombstone(&mut self, meta: &DocMeta, deleted_at_millis: u64) -> Result<DocId> {
        self.builder.add_tombstone(meta, deleted_at_millis)
    }

    pub fn finish(self) -> Result<W> {
        self.builder.finish()
    }

    fn declare(&mut self, at: u32, field: &Field) -> FieldId {
        *self.ids[at as usize]
            .get_or_insert_with(|| self.builder.field(&field.name, kind_of(field)))
    }

    fn add_bytes(&mut self, at: u32, field: &Field, value: &[u8]) {
        let id = self.declare(at, field);
        let text = || str::from_utf8(value).expect("the values of string fields are UTF-8");
        match (&field.kind, &field.analyzer) {
            (FieldType::Text, Some(analyzer)) => {
                self.builder.add_tokens(id, field.position_gap, |sink| {
                    analyzer.for_each_term(text(), |term, position| sink.add(term, position))
                })
            }
            _ => self.builder.add_term(id, value),
        }
        if let Some(name) = &field.grams {
            let id = self.builder.field(name, PLAIN_TERMS);
            self.builder.add_terms(id, grams(text()));
        }
    }
}

fn kind_of(field: &Field) -> FieldKind {
    let Field { freqs, positions, norms, doc_values: column, .. } = *field;
    match field.kind {
        // Points are never looked up one by one, so a column serves their queries too.
        FieldType::GeoPoint => FieldKind::Numbers { terms: false, column: true },
        _ if field.kind.is_number() => FieldKind::Numbers { terms: field.indexed, column },
        _ => FieldKind::Terms { freqs, positions, norms, column },
    }
}

/// Every run of one or two characters, and of three if they are all ASCII. Pairs tell Chinese
/// texts apart well enough, and pairs of letters do not.
fn grams(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().flat_map(|(start, _)| {
        let rest = &text[start..];
        let short =
            rest.char_indices().take(2).map(move |(at, last)| &rest[..at + last.len_utf8()]);
        short.chain(rest.get(..3).filter(|triple| triple.is_ascii()))
    })
}
