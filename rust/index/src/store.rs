//! Each row's verbatim source and stored fields, compressed in blocks.
//!
//! ```text
//! store      = block* first_docs starts
//! block      = codec:u8 raw_length:varint compressed(record*)      codec 0 is LZ4, 1 is Zstandard
//! record     = source_length:varint fields_length:varint source fields
//! first_docs = numbers: each block's first row, and then the row count
//! starts     = numbers: each block's place in the file, and then the end of the last
//! ```
//!
//! Blocks share no dictionary, so a merge copies those that lost no row without decoding them.

use std::io::Write;
use std::ops::Range;

use crate::column::{Numbers, write_numbers};
use crate::contents::StoreLayout;
use crate::encoding::varint;
use crate::file::{File, FileWriter, Span};
use crate::{BitSet, DocId, Result};

/// How stored documents are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// Quick to write and to fetch from.
    #[default]
    Lz4 = 0,
    /// Smaller, and slower to fetch from.
    Zstd = 1,
}

impl Compression {
    /// A block ends at this many bytes. A fetch decodes a whole block for one document.
    fn block_size(self) -> usize {
        match self {
            Self::Lz4 => 8 << 10,
            Self::Zstd => 64 << 10,
        }
    }
}

/// What was stored for a row. Both parts are empty for nested rows and tombstones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredDocument {
    pub source: Vec<u8>,
    pub fields: Vec<u8>,
}

/// Streams rows to the file. Nothing else may be written until it is finished.
pub(crate) struct StoreWriter {
    compression: Compression,
    records: Vec<u8>,
    compressed: Vec<u8>,
    rows: u64,
    first_docs: Vec<u64>,
    starts: Vec<u64>,
}

impl StoreWriter {
    pub fn new(compression: Compression) -> Self {
        let (records, compressed, starts) = Default::default();
        Self { compression, records, compressed, rows: 0, first_docs: vec![0], starts }
    }

    pub fn add<W: Write>(
        &mut self,
        out: &mut FileWriter<W>,
        source: &[u8],
        fields: &[u8],
    ) -> Result<()> {
        varint::write(&mut self.records, source.len() as u64);
        varint::write(&mut self.records, fields.len() as u64);
        self.records.extend_from_slice(source);
        self.records.extend_from_slice(fields);
        self.rows += 1;
        if self.records.len() >= self.compression.block_size() {
            self.end_block(out)?;
        }
        Ok(())
    }

    fn end_block<W: Write>(&mut self, out: &mut FileWriter<W>) -> Result<()> {
        if self.records.is_empty() {
            return Ok(());
        }
        let compressed = match self.compression {
            Compression::Lz4 => {
                let room = lz4_flex::block::get_maximum_output_size(self.records.len());
                self.compressed.resize(room, 0);
                let length = lz4_flex::block::compress_into(&self.records, &mut self.compressed);
                &self.compressed[..length.expect("room for the worst case")]
            }
            Compression::Zstd => &zstd::bulk::compress(&self.records, 3)?,
        };
        let Span(start, _) = out.append(|out| {
            out.push(self.compression as u8);
            varint::write(out, self.records.len() as u64);
            out.extend_from_slice(compressed);
        })?;
        self.starts.push(start);
        self.first_docs.push(self.rows);
        self.records.clear();
        Ok(())
    }

    /// Adds the rows of one block of `store` that are in `kept`.
    pub fn add_block<W: Write>(
        &mut self,
        out: &mut FileWriter<W>,
        store: &mut StoreReader,
        block: usize,
        kept: &BitSet,
    ) -> Result<()> {
        let (rows, bytes) = (store.rows(block)?, store.compressed(block)?);
        // Small blocks are packed again, or those of tiny segments would stay tiny for ever.
        let full = varint::read(&mut &bytes[1..]) as usize >= self.compression.block_size() / 2;
        if full && bytes[0] == self.compression as u8 && rows.clone().all(|doc| kept.contains(doc))
        {
            self.end_block(out)?;
            self.starts.push(out.write(bytes)?.0);
            self.rows += rows.len() as u64;
            self.first_docs.push(self.rows);
            return Ok(());
        }
        for doc in rows.filter(|&doc| kept.contains(doc)) {
            let (source, fields) = store.get_ref(doc)?;
            self.add(out, source, fields)?;
        }
        Ok(())
    }

    pub fn finish<W: Write>(mut self, out: &mut FileWriter<W>) -> Result<StoreLayout> {
        self.end_block(out)?;
        self.starts.push(out.position());
        let first_docs = write_numbers(out, self.first_docs)?;
        Ok(StoreLayout { first_docs, starts: write_numbers(out, self.starts)? })
    }
}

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

    pub(crate) fn block_count(&self) -> Result<usize> {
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

    fn rows(&self, block: usize) -> Result<Range<DocId>> {
        let first_docs = Numbers::open(self.file, &self.layout.first_docs)?;
        Ok(first_docs.get(block) as DocId..first_docs.get(block + 1) as DocId)
    }

    fn compressed(&self, block: usize) -> Result<&'a [u8]> {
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
