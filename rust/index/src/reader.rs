//! A segment as of one moment: its rows less those deleted by then.

use std::sync::Arc;

use roaring::RoaringBitmap;

use crate::{BitSet, DocId, Result, Segment, ones};

/// The segments of a shard at one moment, oldest first. It never changes.
pub type Snapshot = Arc<[Arc<SegmentReader>]>;

/// The segments with the fields `names`, which have widened to `big_integer`, read as that type.
pub fn with_big_integers(readers: &[Arc<SegmentReader>], names: &[&str]) -> Result<Snapshot> {
    let convert = |reader: &Arc<SegmentReader>| {
        let widened = reader.segment.with_big_integers(names)?;
        Ok(widened.map_or_else(
            || reader.clone(),
            |segment| SegmentReader { segment, ..SegmentReader::clone(reader) }.into(),
        ))
    };
    readers.iter().map(convert).collect()
}

/// A segment with its deletions. Deleting more makes a new reader.
#[derive(Clone, Debug)]
pub struct SegmentReader {
    segment: Arc<Segment>,
    deleted: RoaringBitmap,
    /// Roaring is the compact form, for files; searches test and intersect plain words.
    searchable: Option<BitSet>,
    num_docs: u32,
}

impl SegmentReader {
    pub fn new(segment: Arc<Segment>, deleted: RoaringBitmap) -> Result<Self> {
        let max_doc = segment.max_doc();
        let mut searchable = None;
        for hidden in [segment.nested_rows(), segment.tombstones()].into_iter().flatten() {
            let set = searchable.get_or_insert_with(|| BitSet::full(max_doc));
            match hidden.present()? {
                Some(rows) => rows.iter().for_each(|doc| set.remove(doc)),
                None => set.words_mut().fill(0),
            }
        }
        let num_docs = searchable.as_ref().map_or(max_doc, BitSet::count);
        Self { segment, deleted: RoaringBitmap::new(), searchable, num_docs }.delete(deleted)
    }

    /// This reader with `docs` deleted too, each with its nested rows.
    pub fn with_deleted(&self, docs: impl IntoIterator<Item = DocId>) -> Result<Self> {
        self.clone().delete(docs)
    }

    fn delete(mut self, docs: impl IntoIterator<Item = DocId>) -> Result<Self> {
        let max_doc = self.segment.max_doc();
        let nested = self.segment.nested_rows().map(|rows| rows.present()).transpose()?.flatten();
        for doc in docs {
            if doc >= max_doc {
                return Err(self
                    .segment
                    .file
                    .corrupt(format!("its deleted row {doc} is not in it")));
            }
            let searchable = self.searchable.get_or_insert_with(|| BitSet::full(max_doc));
            self.num_docs -= u32::from(searchable.contains(doc));
            searchable.remove(doc);
            self.deleted.insert(doc);
            if let Some(nested) = nested.filter(|nested| !nested.contains(doc)) {
                let children = (0..doc).rev().take_while(|&row| nested.contains(row)).count();
                self.deleted.insert_range(doc - children as DocId..doc);
            }
        }
        Ok(self)
    }

    #[inline]
    pub fn segment(&self) -> &Arc<Segment> {
        &self.segment
    }

    #[inline]
    pub fn max_doc(&self) -> DocId {
        self.segment.max_doc()
    }

    /// The deleted rows, nested ones included.
    pub fn deleted(&self) -> &RoaringBitmap {
        &self.deleted
    }

    pub fn is_deleted(&self, doc: DocId) -> bool {
        self.deleted.contains(doc)
    }

    /// The rows that a search may return, or `None` if it may return any: those that are not
    /// deleted, not nested objects and not tombstones.
    #[inline]
    pub fn searchable(&self) -> Option<&BitSet> {
        self.searchable.as_ref()
    }

    /// The rows that are not [searchable](Self::searchable), in order.
    pub fn hidden_rows(&self) -> impl Iterator<Item = DocId> {
        let words = self.searchable.iter().flat_map(BitSet::words).zip(0..);
        let rows = words.flat_map(|(word, at)| ones(!word).map(move |bit| 64 * at + bit as DocId));
        rows.take_while(|&doc| doc < self.max_doc())
    }

    /// The number of rows that a search may return.
    pub fn num_docs(&self) -> u32 {
        self.num_docs
    }
}
