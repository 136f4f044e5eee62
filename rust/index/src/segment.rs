//! An open segment file.

use std::sync::Arc;

use foldhash::HashMap;
use shoal_base::locks::Mutex;

use crate::contents::{Contents, meta};
use crate::file::File;
use crate::sections::ids;
use crate::{DocId, FieldKind, FieldReader, IdRange, Result, StoreReader, big_integers};

/// The rows of a segment, whether or not they have since been deleted.
///
/// A row is a document, a tombstone, or a nested object of the next document.
pub struct Segment {
    pub(crate) file: File,
    pub(crate) contents: Contents,
    id: u128,
    by_name: HashMap<String, usize>,
    /// The files in memory of the fields that were converted, by their places among the fields.
    converted: Vec<(usize, File)>,
    /// The last names and result of [`Self::with_big_integers`].
    widened: Mutex<Option<(Vec<String>, Arc<Segment>)>>,
}

impl Segment {
    /// Opens a segment, reading only the ends of its file. `file_name` is for error messages.
    pub fn open(
        file_name: impl Into<String>,
        bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    ) -> Result<Self> {
        let file = File::open(file_name.into(), bytes)?;
        let contents = Contents::read(&file)?;
        let by_name = contents.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        let (converted, widened) = Default::default();
        Ok(Self { id: file.segment_id(), file, contents, by_name, converted, widened })
    }

    /// This segment with the fields `names` as `big_integer` terms, or `None` if none holds numbers.
    pub(crate) fn with_big_integers(&self, names: &[&str]) -> Result<Option<Arc<Self>>> {
        let holds_numbers = |field: &FieldReader| matches!(field.kind(), FieldKind::Numbers { .. });
        if !names.iter().any(|name| self.field(name).as_ref().is_some_and(holds_numbers)) {
            return Ok(None);
        }
        let mut last = self.widened.lock();
        if last.as_ref().is_none_or(|(known, _)| known != names) {
            let mut widened = Self::open(self.file_name(), self.file.bytes())?;
            for &name in names {
                let Some(field) = widened.field(name).filter(holds_numbers) else { continue };
                let ((layout, file), at) = (big_integers::convert(field)?, self.by_name[name]);
                widened.contents.fields[at] = layout;
                widened.converted.push((at, file));
            }
            *last = Some((names.iter().map(|&name| name.into()).collect(), widened.into()));
        }
        Ok(last.as_ref().map(|(_, widened)| widened.clone()))
    }

    pub fn id(&self) -> u128 {
        self.id
    }

    pub fn file_name(&self) -> &str {
        self.file.name()
    }

    /// The version of the format that the file was written in.
    pub fn format_version(&self) -> u32 {
        self.file.format_version()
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
        Some(self.field_at(*self.by_name.get(name)?))
    }

    pub fn fields(&self) -> impl Iterator<Item = FieldReader<'_>> {
        (0..self.contents.fields.len()).map(|at| self.field_at(at))
    }

    #[inline]
    fn field_at(&self, at: usize) -> FieldReader<'_> {
        let converted = self.converted.iter().find(|(place, _)| *place == at);
        let file = converted.map_or(&self.file, |(_, file)| file);
        FieldReader { segment: self, file, layout: &self.contents.fields[at] }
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
        self.id_text(ids::id_of(&self.file, &self.contents.ids, doc)?)
    }

    /// The [`Self::doc_id`] of each of `docs`, quicker than one by one.
    pub fn doc_ids(&self, docs: &[DocId]) -> Result<impl Iterator<Item = Result<&str>>> {
        Ok(ids::ids_of(&self.file, &self.contents.ids, docs)?
            .into_iter()
            .map(|id| self.id_text(id)))
    }

    #[inline]
    fn id_text<'a>(&self, id: &'a [u8]) -> Result<&'a str> {
        str::from_utf8(id).map_err(|_| self.file.corrupt("an id is not UTF-8"))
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
