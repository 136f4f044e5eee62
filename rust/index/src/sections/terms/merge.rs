//! A k-way merge of term dictionaries, which merges each term's postings on the way.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::Write;

use super::{TermCursor, TermsLayout, TermsWriter};
use crate::Result;
use crate::file::FileWriter;
use crate::merge::{FieldInput, FieldMerge};
use crate::sections::postings::PostingsMerger;

/// Also sets the field's statistics and each input's new ordinals in `merge`.
pub(super) fn merge_terms<W: Write>(
    out: &mut FileWriter<W>,
    merge: &mut FieldMerge,
) -> Result<TermsLayout> {
    let FieldMerge { segment, kind, inputs, norms, stats, .. } = merge;
    let mut postings = PostingsMerger::new(*kind, segment.max_doc, norms.as_deref(), inputs);
    let mut heap = BinaryHeap::new();
    for (at, input) in inputs.iter().enumerate() {
        let Some(terms) = input.field.terms() else { continue };
        let mut cursor = InputCursor { cursor: Box::new(terms.cursor()), input: at, widened: None };
        if cursor.advance(input)? {
            heap.push(cursor);
        }
    }
    let (mut terms, mut term) = (TermsWriter::default(), Vec::new());
    while let Some(least) = heap.peek() {
        segment.check_cancelled()?;
        least.term().clone_into(&mut term);
        while let Some(mut top) = heap.peek_mut().filter(|top| top.term() == term) {
            let input = &mut inputs[top.input];
            // If the term turns out to be dropped, no kept row refers to this entry.
            if let Some(new_ordinals) = &mut input.new_ordinals {
                new_ordinals.push(terms.len() as u32);
            }
            postings.add(input, top.cursor.info())?;
            if !top.advance(input)? {
                PeekMut::pop(top);
            }
        }
        if let Some(info) = postings.finish_term(out)? {
            terms.add(out, &term, info)?;
        }
    }
    *stats = postings.stats();
    terms.finish(out)
}

/// A cursor in one input's dictionary. The order is reversed for the max-heap, whose top is so the
/// least term of the earliest input.
struct InputCursor<'a> {
    cursor: Box<TermCursor<'a>>,
    input: usize,
    /// The term in the merged field's encoding, if the input has another.
    widened: Option<[u8; 8]>,
}

impl InputCursor<'_> {
    #[inline]
    fn term(&self) -> &[u8] {
        self.widened.as_ref().map_or(self.cursor.term(), |term| term)
    }

    #[inline]
    fn advance(&mut self, input: &FieldInput) -> Result<bool> {
        let on_term = self.cursor.advance()?;
        if let Some((own, wide)) = input.widening.filter(|_| on_term) {
            let code = self.cursor.term().try_into().map(u64::from_be_bytes);
            let code =
                code.map_err(|_| input.field.file.corrupt("a number has the wrong length"))?;
            self.widened = Some(own.convert(code, wide).to_be_bytes());
        }
        Ok(on_term)
    }
}

impl Ord for InputCursor<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.term(), other.input).cmp(&(self.term(), self.input))
    }
}

impl PartialOrd for InputCursor<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for InputCursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for InputCursor<'_> {}
