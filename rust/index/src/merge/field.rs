//! Merging one field: its norms, terms, postings and column.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::Write;
use std::sync::atomic::AtomicBool;

use super::{Input, go_on};
use crate::column::{ColumnLayout, write_column};
use crate::contents::FieldLayout;
use crate::field::write_present;
use crate::file::FileWriter;
use crate::postings::PostingsWriter;
use crate::terms::{TermsLayout, TermsWriter};
use crate::{
    BitSet, Column, DocId, END, FieldKind, FieldReader, FieldStats, RankedBits, Result, TermCursor,
};

/// The field in one of the segments that have it.
struct Part<'a> {
    input: &'a Input<'a>,
    field: FieldReader<'a>,
    present: Option<RankedBits<'a>>,
    /// The new ordinal of each term, if a column holds ordinals.
    new_ordinals: Option<Vec<u32>>,
}

impl Part<'_> {
    /// The kept rows that have the field, by their old numbers.
    fn rows(&self) -> impl Iterator<Item = DocId> + Clone {
        let all = 0..if self.present.is_none() { self.input.segment.max_doc() } else { 0 };
        let some = self.present.into_iter().flat_map(RankedBits::iter);
        all.chain(some).filter(|&doc| self.input.kept.contains(doc))
    }

    fn new_doc(&self, doc: DocId) -> DocId {
        self.input.new_docs[doc as usize]
    }
}

/// Writes the field, unless no kept row has it.
pub(super) fn merge_field<W: Write>(
    out: &mut FileWriter<W>,
    inputs: &[Input],
    name: &str,
    max_doc: DocId,
    cancelled: &AtomicBool,
) -> Result<Option<FieldLayout>> {
    let mut parts = Vec::new();
    for input in inputs {
        if let Some(field) = input.segment.field(name) {
            let has_ordinals = matches!(field.kind(), FieldKind::Terms { column: true, .. });
            let new_ordinals = has_ordinals.then(Vec::new);
            parts.push(Part { input, field, present: field.present()?, new_ordinals });
        }
    }
    let docs = parts.iter().flat_map(|part| part.rows().map(|doc| part.new_doc(doc)));
    let present_count = docs.clone().count() as u32;
    if present_count == 0 {
        return Ok(None);
    }
    let kind = common_kind(&parts)?;
    let present = write_present(out, max_doc, present_count, docs)?;
    let norm_bytes = kind.has_norms().then(|| merge_norms(&parts, max_doc)).transpose()?;
    let norms = norm_bytes.as_ref().map(|bytes| out.write(bytes)).transpose()?;
    let (mut terms, mut stats) = (None, FieldStats::default());
    if kind.has_terms() {
        let average_length = parts[0].field.stats().average_length();
        let postings = PostingsWriter::new(kind, max_doc, norm_bytes.as_deref(), average_length);
        terms = Some(merge_terms(out, &mut parts, postings, max_doc, &mut stats, cancelled)?);
    }
    let column = kind.has_column().then(|| merge_columns(out, &parts)).transpose()?;
    let name = name.to_owned();
    Ok(Some(FieldLayout { name, kind, stats, present_count, present, norms, terms, column }))
}

/// A mapping may turn norms off for later segments, and change nothing else that is stored.
fn common_kind(parts: &[Part]) -> Result<FieldKind> {
    let all_have_norms = parts.iter().all(|part| part.field.kind().has_norms());
    let kind_of = |part: &Part| {
        let mut kind = part.field.kind();
        if let FieldKind::Terms { norms, .. } = &mut kind {
            *norms = all_have_norms;
        }
        kind
    };
    match parts.iter().find(|part| kind_of(part) != kind_of(&parts[0])) {
        Some(Part { field, .. }) => {
            Err(field.file.corrupt(format!("it stores {} unlike other segments", field.name())))
        }
        None => Ok(kind_of(&parts[0])),
    }
}

fn merge_norms(parts: &[Part], max_doc: DocId) -> Result<Vec<u8>> {
    let mut merged = vec![0; max_doc as usize];
    for part in parts {
        let norms = part.field.norms()?.unwrap_or_default();
        part.rows().for_each(|doc| merged[part.new_doc(doc) as usize] = norms[doc as usize]);
    }
    Ok(merged)
}

/// A part's place in its dictionary. The greatest is the least term of the earliest part.
struct Head<'a>(Box<TermCursor<'a>>, usize);

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.0.term(), other.1).cmp(&(self.0.term(), self.1))
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head<'_> {}

fn merge_terms<W: Write>(
    out: &mut FileWriter<W>,
    parts: &mut [Part],
    mut postings: PostingsWriter,
    max_doc: DocId,
    stats: &mut FieldStats,
    cancelled: &AtomicBool,
) -> Result<TermsLayout> {
    let mut heads = BinaryHeap::new();
    for (at, part) in parts.iter().enumerate() {
        if let Some(mut cursor) = part.field.terms().map(|terms| terms.cursor())
            && cursor.advance()?
        {
            heads.push(Head(Box::new(cursor), at));
        }
    }
    let (mut terms, mut term) = (TermsWriter::default(), Vec::new());
    let mut with_terms = BitSet::empty(max_doc);
    while let Some(least) = heads.peek() {
        go_on(cancelled)?;
        least.0.term().clone_into(&mut term);
        while let Some(mut head) = heads.peek_mut().filter(|head| head.0.term() == term) {
            let part = &mut parts[head.1];
            // If the term turns out to be dropped, no kept row refers to this entry.
            if let Some(new_ordinals) = &mut part.new_ordinals {
                new_ordinals.push(terms.len() as u32);
            }
            let list = part.field.postings(head.0.info())?;
            if part.input.keeps_all {
                postings.append(&list, part.input.base);
            } else {
                list.for_each(|doc, freq, positions| {
                    let doc = part.new_doc(doc);
                    if doc != END {
                        postings.add(doc, freq, positions);
                        with_terms.insert(doc);
                        stats.total_term_freq += u64::from(freq);
                    }
                });
            }
            if !head.0.advance()? {
                PeekMut::pop(head);
            }
        }
        if let Some(info) = postings.finish_term(out)? {
            terms.add(out, &term, info)?;
        }
    }
    stats.doc_count = with_terms.count().into();
    for whole in parts.iter().filter(|part| part.input.keeps_all) {
        stats.doc_count += whole.field.stats().doc_count;
        stats.total_term_freq += whole.field.stats().total_term_freq;
    }
    terms.finish(out)
}

fn merge_columns<W: Write>(out: &mut FileWriter<W>, parts: &[Part]) -> Result<ColumnLayout> {
    let mut columns: Vec<(&Part, Column)> = Vec::new();
    for part in parts {
        columns.extend(part.field.column()?.map(|column| (part, column)));
    }
    let rows = columns.iter().flat_map(|source| source.0.rows().map(move |doc| (source, doc)));
    let counts = rows.clone().map(|((_, column), doc)| column.range(doc).len());
    let values = rows.flat_map(|((part, column), doc)| {
        column.values(doc).map(|value| match &part.new_ordinals {
            Some(new_ordinals) => new_ordinals[value as usize].into(),
            None => value,
        })
    });
    write_column(out, counts, values)
}
