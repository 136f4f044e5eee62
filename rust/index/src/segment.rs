//! An open segment file.

use std::sync::Arc;

use foldhash::HashMap;

use crate::contents::{Contents, meta};
use crate::file::File;
use crate::{DocId, FieldReader, IdRange, Result, StoreReader, ids};

/// The rows of a segment, whether or not they have since been deleted.
///
/// A row is a document, a tombstone, or a nested object of the next document.
pub struct Segment {
    pub(crate) file: File,
    pub(crate) contents: Contents,
    id: u128,
    by_name: HashMap<String, usize>,
}

impl Segment {
    /// Reads only the ends of the file. `file_name` is what errors call it.
    pub fn open(
        file_name: impl Into<String>,
        bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    ) -> Result<Self> {
        let file = File::open(file_name.into(), bytes)?;
        let contents: Contents = serde_json::from_slice(file.contents()?)
            .map_err(|error| file.corrupt(format!("its contents cannot be read ({error})")))?;
        let by_name = contents.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        Ok(Self { id: file.segment_id(), file, contents, by_name })
    }

    pub fn id(&self) -> u128 {
        self.id
    }

    pub fn file_name(&self) -> &str {
        self.file.name()
    }

    /// The number of rows.
    #[inline]
    pub fn max_doc(&self) -> DocId {
        self.contents.max_doc
    }

    /// The size of the file in bytes.
    pub fn size(&self) -> u64 {
        self.file.size()
    }

    /// The field with this name, if any row has it.
    #[inline]
    pub fn field(&self, name: &str) -> Option<FieldReader<'_>> {
        let layout = &self.contents.fields[*self.by_name.get(name)?];
        Some(FieldReader { file: &self.file, layout })
    }

    pub fn fields(&self) -> impl Iterator<Item = FieldReader<'_>> {
        self.contents.fields.iter().map(|layout| FieldReader { file: &self.file, layout })
    }

    /// The field that marks the rows of nested objects, if there are any.
    pub fn nested_rows(&self) -> Option<FieldReader<'_>> {
        self.field(meta::NESTED_ROW)
    }

    /// The field that marks tombstones, if there are any. Its column has their times as `long`s.
    pub fn tombstones(&self) -> Option<FieldReader<'_>> {
        self.field(meta::DELETED_AT)
    }

    pub fn store(&self) -> StoreReader<'_> {
        StoreReader::new(&self.file, &self.contents.store)
    }

    /// The last row with this id, be it a tombstone or deleted.
    #[inline]
    pub fn find_id(&self, id: &str) -> Result<Option<DocId>> {
        ids::find_id(&self.file, &self.contents.ids, self.id, self.max_doc(), id.as_bytes())
    }

    /// Sets `held` for each of `ids`, which lie in `range`, that [`Self::find_id`] would find.
    pub fn mark_held(&self, ids: &[&str], range: IdRange, held: &mut [bool]) -> Result<()> {
        if self.contents.ids.range.is_some_and(|own| !own.overlaps(range)) {
            return Ok(());
        }
        ids::mark_held(&self.file, &self.contents.ids, (self.id, self.max_doc()), ids, held)
    }

    /// The id of a row; that of a nested object is empty.
    #[inline]
    pub fn doc_id(&self, doc: DocId) -> Result<&str> {
        str::from_utf8(ids::id_of(&self.file, &self.contents.ids, doc)?)
            .map_err(|_| self.file.corrupt("an id is not UTF-8"))
    }

    pub fn seq_no(&self, doc: DocId) -> Result<u64> {
        self.required(meta::SEQ_NO, doc)
    }

    pub fn primary_term(&self, doc: DocId) -> Result<u64> {
        self.required(meta::PRIMARY_TERM, doc)
    }

    pub fn version(&self, doc: DocId) -> Result<u64> {
        self.required(meta::VERSION, doc)
    }

    /// When the document was deleted, in milliseconds since the epoch, if the row is a tombstone.
    pub fn deleted_at(&self, doc: DocId) -> Result<Option<u64>> {
        Ok(self.first_value(meta::DELETED_AT, doc)?.map(|value| value ^ meta::SIGN))
    }

    pub fn routing(&self, doc: DocId) -> Result<Option<String>> {
        let terms = self.field(meta::ROUTING).and_then(|field| field.terms());
        let (Some(terms), Some(ordinal)) = (terms, self.first_value(meta::ROUTING, doc)?) else {
            return Ok(None);
        };
        let routing = String::from_utf8(terms.term(ordinal)?);
        routing.map(Some).map_err(|_| self.file.corrupt("a routing value is not UTF-8"))
    }

    fn required(&self, name: &str, doc: DocId) -> Result<u64> {
        let value = self.first_value(name, doc)?.map(|value| value ^ meta::SIGN);
        value.ok_or_else(|| self.file.corrupt(format!("row {doc} has no {name}")))
    }

    fn first_value(&self, name: &str, doc: DocId) -> Result<Option<u64>> {
        let Some(field) = self.field(name) else { return Ok(None) };
        Ok(field.column()?.and_then(|column| column.first(doc)))
    }
}

impl std::fmt::Debug for Segment {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Segment({}, {} rows)", self.file_name(), self.max_doc())
    }
}
