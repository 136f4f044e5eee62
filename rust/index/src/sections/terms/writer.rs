//! Writing a term dictionary between the postings of its terms.

use std::io::Write;

use fst::raw::Builder;

use super::{BLOCK_TERMS, Place, TermInfo, TermsLayout, common_prefix};
use crate::Result;
use crate::encoding::varint;
use crate::file::FileWriter;

/// Blocks wait until they fill this much: they stay near each other, and memory stays bounded.
const RUN: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct TermsWriter {
    count: u64,
    last: Vec<u8>,
    /// Blocks not yet in the file, and where each starts among them.
    run: Vec<u8>,
    run_starts: Vec<usize>,
    table: Vec<u8>,
    /// Made only for a second block, since an FST builder allocates a megabyte.
    index: Option<Builder<Vec<u8>>>,
}

impl TermsWriter {
    /// The ordinal that the next term gets.
    pub fn len(&self) -> u64 {
        self.count
    }

    /// Adds a term above the last. Its postings, if any, must be the last thing written to `out`.
    pub fn add<W: Write>(
        &mut self,
        out: &mut FileWriter<W>,
        term: &[u8],
        info: TermInfo,
    ) -> Result<()> {
        debug_assert!(self.count == 0 || self.last.as_slice() < term);
        let mut shared = common_prefix(&self.last, term);
        if self.count.is_multiple_of(BLOCK_TERMS) {
            if self.count > 0 {
                let index = self.index.get_or_insert_with(Builder::memory);
                index.insert(&term[..=shared], self.count / BLOCK_TERMS).expect("sorted terms");
            }
            self.run_starts.push(self.run.len());
            let postings_start = match info.place {
                Place::File(span) => span.0,
                Place::Inline(_) => out.position(),
            };
            varint::write(&mut self.run, postings_start);
            shared = 0;
        }
        varint::write(&mut self.run, shared as u64);
        varint::write(&mut self.run, (term.len() - shared) as u64);
        self.run.extend_from_slice(&term[shared..]);
        match info.place {
            Place::Inline(doc) => varint::write(&mut self.run, u64::from(doc) << 1 | 1),
            Place::File(span) => {
                varint::write(&mut self.run, u64::from(info.doc_freq) << 1);
                varint::write(&mut self.run, span.1);
            }
        }
        self.last.truncate(shared);
        self.last.extend_from_slice(&term[shared..]);
        self.count += 1;
        if self.count.is_multiple_of(BLOCK_TERMS) && self.run.len() >= RUN {
            self.write_run(out)?;
        }
        Ok(())
    }

    fn write_run<W: Write>(&mut self, out: &mut FileWriter<W>) -> Result<()> {
        let base = out.write(&self.run)?.0;
        self.run_starts.push(self.run.len());
        for block in self.run_starts.windows(2) {
            self.table.extend((base + block[0] as u64).to_le_bytes());
            self.table.extend(((block[1] - block[0]) as u32).to_le_bytes());
        }
        self.run.clear();
        self.run_starts.clear();
        Ok(())
    }

    pub fn finish<W: Write>(mut self, out: &mut FileWriter<W>) -> Result<TermsLayout> {
        self.write_run(out)?;
        let table = out.write(&self.table)?;
        let index = self.index.map(|index| index.into_inner().expect("writing to memory"));
        let index = index.map(|bytes| out.write(&bytes)).transpose()?;
        Ok(TermsLayout { count: self.count, table, index, global_ordinals: Default::default() })
    }
}
