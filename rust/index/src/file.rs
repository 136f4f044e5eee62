//! The envelope of a segment file: its name, version and checksums.
//!
//! ```text
//! file   = header section* contents crc:u32* footer
//! header = "shoalseg" version:u32 segment_id:u128 crc:u32          crc of the 28 bytes before it
//! footer = contents_start:u64 contents_end:u64 crc:u32             crc from contents_end on
//! ```
//!
//! The table before the footer has one CRC-32 for each 64 KiB of the file up to `contents_end`.
//! A chunk is verified when it is first read. So opening costs the same for any size of file,
//! and yet no answer is ever computed from damaged bytes.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::encoding::{u32_at, u64_at};
use crate::{Error, Result};

/// The version of the segment format that this code writes.
pub const FORMAT_VERSION: u32 = 2;
const OLDEST_VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"shoalseg";
const HEADER: usize = 32;
const FOOTER: usize = 20;
const CHUNK: usize = 64 << 10;
/// A file is written in whole huge pages. Linux can then cache and map it by those, which spares a
/// search most of its misses in the TLB.
const WRITE: usize = 2 << 20;

/// A range of a file's bytes, as start and length.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span(pub u64, pub u64);

/// Appends sections to a file. It buffers, so the sink need not.
pub(crate) struct FileWriter<W> {
    sink: W,
    pending: Vec<u8>,
    flushed: u64,
    checksums: Vec<u8>,
}

impl<W: Write> FileWriter<W> {
    pub fn new(sink: W, segment_id: u128) -> Self {
        let mut pending = MAGIC.to_vec();
        pending.extend(FORMAT_VERSION.to_le_bytes());
        pending.extend(segment_id.to_le_bytes());
        pending.extend(crc32fast::hash(&pending).to_le_bytes());
        Self { sink, pending, flushed: 0, checksums: Vec::new() }
    }

    pub fn position(&self) -> u64 {
        self.flushed + self.pending.len() as u64
    }

    /// The span of the bytes written since `start`.
    pub fn since(&self, start: u64) -> Span {
        Span(start, self.position() - start)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<Span> {
        self.append(|out| out.extend_from_slice(bytes))
    }

    /// Writes whatever `encode` appends to its argument.
    #[inline]
    pub fn append(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<Span> {
        let start = self.position();
        encode(&mut self.pending);
        if self.pending.len() >= WRITE {
            self.flush(self.pending.len() / WRITE * WRITE)?;
        }
        Ok(self.since(start))
    }

    fn flush(&mut self, length: usize) -> Result<()> {
        let bytes = &self.pending[..length];
        self.checksums.extend(bytes.chunks(CHUNK).flat_map(|c| crc32fast::hash(c).to_le_bytes()));
        self.sink.write_all(bytes)?;
        self.pending.drain(..length);
        self.flushed += length as u64;
        Ok(())
    }

    pub fn finish(mut self, contents: &[u8]) -> Result<W> {
        let Span(start, length) = self.write(contents)?;
        self.flush(self.pending.len())?;
        let mut tail = self.checksums;
        tail.extend(start.to_le_bytes());
        tail.extend((start + length).to_le_bytes());
        tail.extend(crc32fast::hash(&tail).to_le_bytes());
        self.sink.write_all(&tail)?;
        self.sink.flush()?;
        Ok(self.sink)
    }
}

/// The bytes of a segment file, handed out only once they are verified.
pub(crate) struct File {
    name: String,
    bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    contents: Span,
    /// A bit for each chunk that is verified. Racing threads may both verify a chunk, which is harmless.
    verified: Box<[AtomicU64]>,
}

impl File {
    pub fn open(name: String, bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Self> {
        let mut file = Self { name, bytes, contents: Span::default(), verified: Box::default() };
        file.check_header()?;
        file.contents = file.check_footer()?;
        file.verified = (0..file.end().div_ceil(64 * CHUNK)).map(|_| AtomicU64::new(0)).collect();
        Ok(file)
    }

    fn check_header(&self) -> Result<()> {
        let bytes = self.all();
        if bytes.len() < HEADER + FOOTER || !bytes.starts_with(MAGIC) {
            return Err(self.corrupt("it does not start as a segment does"));
        }
        if crc32fast::hash(&bytes[..HEADER - 4]) != u32_at(bytes, HEADER - 4) {
            return Err(self.corrupt("its header fails its checksum"));
        }
        let (file, found) = (self.name.clone(), self.format_version());
        match found {
            ..OLDEST_VERSION => Err(Error::FormatTooOld { file, found, oldest: OLDEST_VERSION }),
            OLDEST_VERSION..=FORMAT_VERSION => Ok(()),
            _ => Err(Error::FormatTooNew { file, found, newest: FORMAT_VERSION }),
        }
    }

    fn check_footer(&self) -> Result<Span> {
        let bytes = self.all();
        let footer = bytes.len() - FOOTER;
        let (start, end) = (u64_at(bytes, footer), u64_at(bytes, footer + 8));
        let table = end.div_ceil(CHUNK as u64) * 4;
        if start > end || end.checked_add(table) != Some(footer as u64) {
            return Err(self.corrupt("its length is not the one that it records"));
        }
        if crc32fast::hash(&bytes[end as usize..footer + 16]) != u32_at(bytes, footer + 16) {
            return Err(self.corrupt("its footer fails its checksum"));
        }
        Ok(Span(start, end - start))
    }

    #[inline]
    fn all(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Where the chunks end and their checksums begin.
    #[inline]
    fn end(&self) -> usize {
        (self.contents.0 + self.contents.1) as usize
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> Arc<dyn AsRef<[u8]> + Send + Sync> {
        self.bytes.clone()
    }

    pub fn size(&self) -> u64 {
        self.all().len() as u64
    }

    pub fn format_version(&self) -> u32 {
        u32_at(self.all(), MAGIC.len())
    }

    pub fn segment_id(&self) -> u128 {
        u128::from_le_bytes(self.all()[12..28].try_into().expect("sixteen bytes"))
    }

    pub fn contents(&self) -> Result<&[u8]> {
        self.read(self.contents)
    }

    #[inline]
    pub fn read(&self, Span(start, length): Span) -> Result<&[u8]> {
        let (start, end) = (start as usize, start.saturating_add(length) as usize);
        if end > self.end() {
            return Err(self.corrupt("a section lies outside the file"));
        }
        let (mut chunk, past) = (start / CHUNK, end.div_ceil(CHUNK));
        while chunk < past {
            let run = (self.verified[chunk / 64].load(Relaxed) >> (chunk % 64)).trailing_ones();
            if run == 0 {
                self.verify_chunk(chunk)?;
            }
            chunk += run.max(1) as usize;
        }
        Ok(&self.all()[start..end])
    }

    #[cold]
    fn verify_chunk(&self, chunk: usize) -> Result<()> {
        let (start, end) = (chunk * CHUNK, self.end().min((chunk + 1) * CHUNK));
        if crc32fast::hash(&self.all()[start..end]) != u32_at(self.all(), self.end() + 4 * chunk) {
            return Err(self.corrupt(format!("bytes {start} to {end} fail their checksum")));
        }
        self.verified[chunk / 64].fetch_or(1 << (chunk % 64), Relaxed);
        Ok(())
    }

    /// Verifies every byte, also those that were verified before.
    pub fn verify(&self) -> Result<()> {
        self.check_header()?;
        self.check_footer()?;
        (0..self.end().div_ceil(CHUNK)).try_for_each(|chunk| self.verify_chunk(chunk))
    }

    #[cold]
    pub fn unsupported(&self, what: String) -> Error {
        Error::Unsupported { file: self.name.clone(), what }
    }

    #[cold]
    pub fn corrupt(&self, problem: impl Into<String>) -> Error {
        Error::Corrupt { file: self.name.clone(), problem: problem.into() }
    }
}
