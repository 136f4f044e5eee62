//! Compressing rows into blocks.

use std::io::Write;

use super::{Compression, StoreLayout};
use crate::Result;
use crate::encoding::varint;
use crate::file::{FileWriter, Span};
use crate::sections::columns::write_numbers;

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

    /// Adds a block of `rows` rows that is already compressed.
    pub(super) fn copy_block<W: Write>(
        &mut self,
        out: &mut FileWriter<W>,
        block: &[u8],
        rows: usize,
    ) -> Result<()> {
        self.end_block(out)?;
        self.starts.push(out.write(block)?.0);
        self.rows += rows as u64;
        self.first_docs.push(self.rows);
        Ok(())
    }

    pub fn finish<W: Write>(mut self, out: &mut FileWriter<W>) -> Result<StoreLayout> {
        self.end_block(out)?;
        self.starts.push(out.position());
        let first_docs = write_numbers(out, self.first_docs)?;
        Ok(StoreLayout { first_docs, starts: write_numbers(out, self.starts)? })
    }
}
