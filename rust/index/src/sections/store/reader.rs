//! Finding a row's block and decompressing it.

use std::ops::Range;

use super::{StoreLayout, StoredDocument};
use crate::encoding::varint;
use crate::file::{File, Span};
use crate::{DocId, Numbers, Result};

/// Fetches stored documents. It keeps the last block decoded, so fetch in row order.
pub struct StoreReader<'a> {
    file: &'a File,
    layout: &'a StoreLayout,
    decoded: Vec<u8>,
    decoded_rows: Range<DocId>,
    /// A row of the decoded block, and where its record starts.
    cursor: (DocId, usize),
}

impl<'a> StoreReader<'a> {
    pub(crate) fn new(file: &'a File, layout: &'a StoreLayout) -> Self {
        Self { file, layout, decoded: Vec::new(), decoded_rows: 0..0, cursor: (0, 0) }
    }

    pub fn get(&mut self, doc: DocId) -> Result<StoredDocument> {
        let (source, fields) = self.get_ref(doc)?;
        Ok(StoredDocument { source: source.to_vec(), fields: fields.to_vec() })
    }

    /// The source and the stored fields of `doc`, without copying them.
    pub fn get_ref(&mut self, doc: DocId) -> Result<(&[u8], &[u8])> {
        if !self.decoded_rows.contains(&doc) {
            self.decode(self.block_of(doc)?)?;
        }
        let (mut row, at) =
            if doc < self.cursor.0 { (self.decoded_rows.start, 0) } else { self.cursor };
        let mut rest = &self.decoded[at..];
        loop {
            self.cursor = (row, self.decoded.len() - rest.len());
            let (source, fields) = (varint::read(&mut rest), varint::read(&mut rest));
            let (record, after) = rest.split_at((source + fields) as usize);
            if row == doc {
                return Ok(record.split_at(source as usize));
            }
            (row, rest) = (row + 1, after);
        }
    }

    pub(super) fn block_count(&self) -> Result<usize> {
        Ok(Numbers::open(self.file, &self.layout.first_docs)?.len() - 1)
    }

    fn block_of(&self, doc: DocId) -> Result<usize> {
        let first_docs = Numbers::open(self.file, &self.layout.first_docs)?;
        let (mut low, mut high) = (0, first_docs.len() - 1);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if first_docs.get(middle) <= u64::from(doc) { &mut low } else { &mut high }) = middle;
        }
        Ok(low)
    }

    pub(super) fn rows(&self, block: usize) -> Result<Range<DocId>> {
        let first_docs = Numbers::open(self.file, &self.layout.first_docs)?;
        Ok(first_docs.get(block) as DocId..first_docs.get(block + 1) as DocId)
    }

    pub(super) fn compressed(&self, block: usize) -> Result<&'a [u8]> {
        let starts = Numbers::open(self.file, &self.layout.starts)?;
        self.file.read(Span(starts.get(block), starts.get(block + 1) - starts.get(block)))
    }

    fn decode(&mut self, block: usize) -> Result<()> {
        let bytes = self.compressed(block)?;
        let (codec, mut bytes) = (bytes[0], &bytes[1..]);
        self.decoded_rows = 0..0;
        self.decoded.resize(varint::read(&mut bytes) as usize, 0);
        let length = match codec {
            0 => lz4_flex::block::decompress_into(bytes, &mut self.decoded).ok(),
            1 => zstd::bulk::decompress_to_buffer(bytes, &mut self.decoded[..]).ok(),
            _ => None,
        };
        if length != Some(self.decoded.len()) {
            return Err(self.file.corrupt("a block of stored documents does not decompress"));
        }
        self.decoded_rows = self.rows(block)?;
        self.cursor = (self.decoded_rows.start, 0);
        Ok(())
    }
}
