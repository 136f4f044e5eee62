//! A field of numbers on its way into a segment.

use std::io::Write;

use crate::column::write_column;
use crate::contents::FieldLayout;
use crate::field::write_present;
use crate::file::FileWriter;
use crate::postings::PostingsWriter;
use crate::terms::{TermsLayout, TermsWriter};
use crate::{DocId, FieldKind, FieldStats, Result};

pub(super) struct NumbersBuilder {
    kind: FieldKind,
    /// Values with their rows, in row order.
    values: Vec<(u64, DocId)>,
}

impl NumbersBuilder {
    pub fn new(kind: FieldKind) -> Self {
        Self { kind, values: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, doc: DocId, value: u64) {
        self.values.push((value, doc));
    }

    /// Writes the field, unless no row has it.
    pub fn write<W: Write>(
        mut self,
        out: &mut FileWriter<W>,
        name: String,
        max_doc: DocId,
    ) -> Result<Option<FieldLayout>> {
        if self.values.is_empty() {
            return Ok(None);
        }
        self.values.chunk_by_mut(|a, b| a.1 == b.1).for_each(<[_]>::sort_unstable);
        let rows = self.values.chunk_by(|a, b| a.1 == b.1);
        let present_count = rows.clone().count() as u32;
        let present = write_present(out, max_doc, present_count, rows.clone().map(|row| row[0].1))?;
        let values = self.values.iter().map(|&(value, _)| value);
        let column =
            self.kind.has_column().then(|| write_column(out, rows.map(<[_]>::len), values));
        let (kind, column) = (self.kind, column.transpose()?);
        let terms = kind.has_terms().then(|| self.write_terms(out, max_doc)).transpose()?;
        let stats = match terms {
            Some(_) => FieldStats {
                doc_count: present_count.into(),
                total_term_freq: self.values.len() as u64,
            },
            None => FieldStats::default(),
        };
        let norms = None;
        Ok(Some(FieldLayout { name, kind, stats, present_count, present, norms, terms, column }))
    }

    /// Leaves `values` sorted, without the repeats within a row.
    fn write_terms<W: Write>(
        &mut self,
        out: &mut FileWriter<W>,
        max_doc: DocId,
    ) -> Result<TermsLayout> {
        // A stable sort keeps the rows of a value in order, and is quick when values are few.
        self.values.sort_by_key(|&(value, _)| value);
        self.values.dedup();
        let mut postings = PostingsWriter::new(self.kind, max_doc, None, 1.0);
        let mut terms = TermsWriter::default();
        for run in self.values.chunk_by(|a, b| a.0 == b.0) {
            run.iter().for_each(|&(_, doc)| postings.add(doc, 1, std::iter::empty()));
            let info = postings.finish_term(out)?.expect("a run is never empty");
            terms.add(out, &run[0].0.to_be_bytes(), info)?;
        }
        terms.finish(out)
    }
}
