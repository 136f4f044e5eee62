//! Streaming several segments into one, without their deleted rows.
//!
//! Rows keep their order, so nested objects stay next to their document. Memory goes to the new
//! row numbers and the table of ids (ten bytes a row together), the norms and ordinals of one
//! field, and the postings of one term.

mod field;

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::contents::Contents;
use crate::file::FileWriter;
use crate::ids::{all_ids, write_ids};
use crate::store::StoreWriter;
use crate::{BitSet, Compression, DocId, END, Error, MAX_DOCS, Result, Segment, SegmentReader};

/// Where the rows of merged segments went.
pub struct DocMap {
    new_docs: Vec<Vec<DocId>>,
    max_doc: DocId,
}

impl DocMap {
    /// The new number of row `doc` of input number `segment`, unless it was dropped.
    pub fn get(&self, segment: usize, doc: DocId) -> Option<DocId> {
        Some(self.new_docs[segment][doc as usize]).filter(|&new| new != END)
    }

    /// The number of rows that were kept.
    pub fn max_doc(&self) -> DocId {
        self.max_doc
    }
}

/// One of the segments being merged.
struct Input<'a> {
    segment: &'a Segment,
    kept: BitSet,
    /// The new number of its first kept row, and of each row; `END` for a dropped one.
    base: DocId,
    new_docs: Vec<DocId>,
    keeps_all: bool,
}

impl<'a> Input<'a> {
    fn new(
        reader: &'a SegmentReader,
        next: &mut DocId,
        keep_tombstone: &impl Fn(u64, u64) -> bool,
    ) -> Result<Self> {
        let segment = &**reader.segment();
        let mut kept = BitSet::full(segment.max_doc());
        reader.deleted().iter().for_each(|doc| kept.remove(doc));
        let (base, mut new_docs) = (*next, vec![END; segment.max_doc() as usize]);
        let has_tombstones = segment.tombstones().is_some();
        for doc in 0..segment.max_doc() {
            if has_tombstones
                && let Some(deleted_at) = segment.deleted_at(doc)?
                && !keep_tombstone(segment.seq_no(doc)?, deleted_at)
            {
                kept.remove(doc);
            }
            if kept.contains(doc) {
                if *next == MAX_DOCS {
                    return Err(Error::TooLarge("more than two billion rows"));
                }
                new_docs[doc as usize] = *next;
                *next += 1;
            }
        }
        let keeps_all = *next - base == segment.max_doc();
        Ok(Self { segment, kept, base, new_docs, keeps_all })
    }

    fn kept_rows(&self) -> impl Iterator<Item = DocId> + Clone {
        (0..self.segment.max_doc()).filter(|&doc| self.kept.contains(doc))
    }

    /// The row that became `new_doc`.
    fn old_doc(&self, new_doc: DocId) -> DocId {
        let (mut low, mut high) = (0, self.segment.max_doc());
        while low < high {
            let middle = low.midpoint(high);
            match self.kept.next(middle) {
                Some(doc) if self.new_docs[doc as usize] < new_doc => low = doc + 1,
                _ => high = middle,
            }
        }
        self.kept.next(low).expect("the row came from this segment")
    }
}

fn go_on(cancelled: &AtomicBool) -> Result<()> {
    if cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
}

/// Writes the rows of `readers` that are not deleted as one segment, which may be empty.
///
/// A tombstone is kept if `keep_tombstone(seq_no, deleted_at_millis)` says so. Setting
/// `cancelled` makes the merge fail soon after with [`Error::Cancelled`].
pub fn merge<W: Write>(
    readers: &[Arc<SegmentReader>],
    id: u128,
    compression: Compression,
    keep_tombstone: impl Fn(u64, u64) -> bool,
    cancelled: &AtomicBool,
    out: W,
) -> Result<(W, DocMap)> {
    let mut max_doc = 0;
    let inputs = readers.iter().map(|reader| Input::new(reader, &mut max_doc, &keep_tombstone));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let mut out = FileWriter::new(out, id);

    let mut store = StoreWriter::new(compression);
    for input in &inputs {
        let mut stored = input.segment.store();
        for block in 0..stored.block_count()? {
            go_on(cancelled)?;
            store.add_block(&mut out, &mut stored, block, &input.kept)?;
        }
    }
    let store = store.finish(&mut out)?;

    let ids = inputs.iter().map(|input| all_ids(&input.segment.file, &input.segment.contents.ids));
    let ids = ids.collect::<Result<Vec<_>>>()?;
    let in_order = inputs.iter().zip(&ids).flat_map(|(input, id_of)| input.kept_rows().map(id_of));
    let ids = write_ids(&mut out, id, max_doc, in_order, |doc| {
        let at = inputs.partition_point(|input| input.base <= doc) - 1;
        ids[at](inputs[at].old_doc(doc))
    })?;

    let all_fields = inputs.iter().flat_map(|input| input.segment.fields());
    let mut fields = Vec::new();
    for name in all_fields.map(|field| field.name()).collect::<BTreeSet<_>>() {
        fields.extend(field::merge_field(&mut out, &inputs, name, max_doc, cancelled)?);
    }
    let out = Contents { max_doc, store, ids, fields }.write(out)?;
    let new_docs = inputs.into_iter().map(|input| input.new_docs).collect();
    Ok((out, DocMap { new_docs, max_doc }))
}
