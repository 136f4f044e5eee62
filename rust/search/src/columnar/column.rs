//! Reading a block's values out of one field's column.

use std::sync::Arc;

use multiversion::multiversion;
use shoal_base::cancel;
use shoal_index::{
    Column, Digests, DocId, NumberBlock, Numbers, Offsets, SegmentReader, ShardTerms,
    TermDictionary, WINDOW,
};
use shoal_mapping::Encoding;

use super::{Rows, Strings, gather};
use crate::Result;

/// The values of a block's rows, in row order.
#[derive(Default)]
pub struct Values {
    pub codes: Vec<u64>,
    /// The row of each code, unless `aligned`.
    pub rows: Vec<u32>,
    /// Whether every row has exactly one code.
    pub aligned: bool,
    /// Whether a row may have several. Equal ones are then next to each other.
    pub multiple: bool,
    /// A range that holds every code, if one is known without looking.
    pub bounds: Option<(u64, u64)>,
}

impl Values {
    pub fn clear(&mut self) {
        self.codes.clear();
        self.rows.clear();
        (self.aligned, self.multiple, self.bounds) = (false, false, None);
    }

    #[inline]
    pub fn row(&self, at: usize) -> usize {
        if self.aligned { at } else { self.rows[at] as usize }
    }

    /// For each code, the item of its row.
    pub fn per_code<'b, T: Copy>(&self, items: &'b [T], buffer: &'b mut Vec<T>) -> &'b [T] {
        if self.aligned {
            return items;
        }
        gather(items, &self.rows, buffer);
        buffer
    }

    /// Keeps the codes that `keep` accepts, given their row.
    pub fn retain(&mut self, mut keep: impl FnMut(u32, u64) -> bool) {
        let length = self.codes.len();
        if self.aligned {
            self.rows.clear();
            self.rows.extend(0..length as u32);
        }
        let mut kept = 0;
        for at in 0..length {
            let (row, code) = (self.rows[at], self.codes[at]);
            (self.rows[kept], self.codes[kept]) = (row, code);
            kept += usize::from(keep(row, code));
        }
        self.rows.truncate(kept);
        self.codes.truncate(kept);
        self.aligned &= kept == length;
    }

    /// Leaves each row each of its codes once.
    pub fn dedup(&mut self) {
        if self.multiple {
            let mut last = None;
            self.retain(|row, code| last.replace((row, code)) != Some((row, code)));
        }
    }

    /// Gives `code` to each of `length` rows that has none.
    pub fn fill(&mut self, length: usize, code: u64) {
        if self.aligned {
            return;
        }
        let (rows, codes) = (std::mem::take(&mut self.rows), std::mem::take(&mut self.codes));
        let mut present = rows.into_iter().zip(codes).peekable();
        for row in 0..length as u32 {
            let before = self.codes.len();
            self.codes
                .extend(std::iter::from_fn(|| Some(present.next_if(|value| value.0 == row)?.1)));
            if self.codes.len() == before {
                self.codes.push(code);
            }
            self.rows.resize(self.codes.len(), row);
        }
        (self.aligned, self.bounds) = (self.codes.len() == length, None);
    }
}

/// One field, in the current segment.
#[derive(Default)]
pub struct ColumnReader<'a> {
    shard: ShardTerms,
    /// The global ordinal of each plain term of the segment, if they are known.
    global: Option<Arc<[u32]>>,
    column: Option<Column<'a>>,
    terms: Option<TermDictionary<'a>>,
    digests: Option<Digests<'a>>,
    /// The segment's encoding and the one to read in, if they differ.
    conversion: Option<(Encoding, Encoding)>,
    /// For each ordinal, the term's code plus one, or 0 if it has no code yet.
    codes: Vec<u32>,
    unassigned: usize,
    /// Whether each ordinal is its own code, as in the first segment or one with the same terms.
    same_order: bool,
}

impl<'a> ColumnReader<'a> {
    /// A reader of a field of strings that uses the shard's global ordinals, and the table of
    /// strings that it must be given.
    pub fn of_strings(segments: &[Arc<SegmentReader>], name: &str) -> Result<(Self, Strings)> {
        let shard = ShardTerms::open(segments, name)?;
        let strings = shard.global.as_ref().map(|global| Strings::after(global.terms().clone()));
        Ok((Self { shard, ..Self::default() }, strings.unwrap_or_default()))
    }

    /// For a field of numbers, `encodings` are the mapping's and the one to read in.
    pub fn enter(
        &mut self,
        segment: &'a SegmentReader,
        name: &str,
        encodings: Option<(Encoding, Encoding)>,
    ) -> Result<()> {
        let field = segment.segment().field(name);
        self.column = field.map(|field| field.column()).transpose()?.flatten();
        self.terms = field.and_then(|field| field.terms());
        self.digests = field.map(|field| field.digests()).transpose()?.flatten();
        self.conversion = (field.zip(encodings))
            .map(|(field, (mapped, wanted))| (field.encoding(mapped), wanted))
            .filter(|(stored, wanted)| stored != wanted);
        self.global = self.shard.map(segment.segment()).cloned();
        self.forget();
        Ok(())
    }

    /// Drops the codes of the field's terms, which belong to one table of strings.
    pub fn forget(&mut self) {
        (self.codes, self.same_order) = (Vec::new(), false);
    }

    /// Reads the codes of numbers, or the ordinals of terms.
    pub fn read(&self, block: Rows, out: &mut Values) {
        self.read_stored(block, out);
        self.convert(out);
    }

    /// The field's column and terms in the segment, if its codes are read as they are stored.
    pub fn stored(&self) -> Option<(Column<'a>, Option<TermDictionary<'a>>)> {
        Some((self.column.filter(|_| self.conversion.is_none())?, self.terms))
    }

    fn convert(&self, out: &mut Values) {
        if let Some((stored, wanted)) = self.conversion {
            out.codes.iter_mut().for_each(|code| *code = stored.convert(*code, wanted));
            out.bounds = None;
        }
    }

    fn read_stored(&self, block: Rows, out: &mut Values) {
        if let Some(numbers) = self.column.and_then(|column| column.dense()) {
            out.codes.resize(block.docs.len(), 0);
            (out.aligned, out.multiple) = (true, false);
            out.bounds = read_at(numbers, block.docs, block.consecutive, &mut out.codes);
            return;
        }
        out.clear();
        let Some(column) = &self.column else { return };
        let numbers = column.numbers();
        if let Some(present) = column.sparse() {
            let (mut places, mut count) = (vec![0; block.docs.len()], 0);
            out.rows.resize(block.docs.len(), 0);
            for (row, &doc) in (0..).zip(block.docs) {
                (out.rows[count], places[count]) = (row, present.rank(doc));
                count += usize::from(present.contains(doc));
            }
            out.rows.truncate(count);
            out.codes.resize(count, 0);
            out.bounds = read_at(numbers, &places[..count], false, &mut out.codes);
            out.aligned = count == block.docs.len();
            return;
        }
        let mut current: Option<(usize, NumberBlock)> = None;
        for (row, &doc) in block.docs.iter().enumerate() {
            let range = column.range(doc);
            cancel::check_for(range.len());
            for at in range {
                let (_, values) = match current.filter(|block| block.0 == at / WINDOW) {
                    Some(known) => known,
                    None => *current.insert((at / WINDOW, numbers.block(at / WINDOW))),
                };
                out.codes.push(values.get(at % WINDOW));
                out.rows.push(row as u32);
            }
        }
        out.multiple = !column.is_single_valued();
        out.aligned = !out.multiple && out.codes.len() == block.docs.len();
    }

    /// Turns the ordinals that were read into codes of `strings`.
    pub fn intern(&mut self, values: &mut Values, strings: &mut Strings) -> Result<()> {
        let Some(terms) = self.terms.filter(|_| !values.codes.is_empty()) else { return Ok(()) };
        if let Some(global) = self.global.as_deref().filter(|_| self.digests.is_none()) {
            // With as many terms as the whole shard, a segment has them all.
            if global.len() as u64 != strings.sorted_count() {
                values.codes.iter_mut().for_each(|code| *code = global[*code as usize].into());
            }
            values.bounds = Some((0, strings.len() as u64 - 1));
            return Ok(());
        }
        if self.codes.is_empty() {
            let known = self.global.as_deref().unwrap_or_default();
            self.codes.extend(known.iter().map(|code| code + 1));
            self.codes.resize(terms.len() as usize, 0);
            self.unassigned = self.codes.len() - known.len();
        }
        if self.unassigned > 0 {
            self.assign_codes(terms, &values.codes, strings)?;
        }
        if !self.same_order {
            let codes = self.codes.as_slice();
            values.codes.iter_mut().for_each(|code| *code = u64::from(codes[*code as usize] - 1));
        }
        values.bounds = Some((0, strings.len() as u64 - 1));
        Ok(())
    }

    /// Gives codes to at least these ordinals.
    fn assign_codes(
        &mut self,
        terms: TermDictionary,
        ordinals: &[u64],
        strings: &mut Strings,
    ) -> Result<()> {
        let is_unassigned = |&ordinal: &u64| self.codes[ordinal as usize] == 0;
        let plain = self.digests.map_or(terms.len(), |digests| digests.ordinals().start);
        let mut unassigned: Vec<u64> = ordinals.iter().copied().filter(is_unassigned).collect();
        // A seek decodes many terms, so once a fair share is wanted it is cheaper to read all.
        if (self.codes.len() - self.unassigned + unassigned.len()) * 16 >= self.codes.len()
            && unassigned.iter().any(|&ordinal| ordinal < plain)
        {
            unassigned.retain(|&ordinal| ordinal >= plain);
            unassigned.extend((0..plain).filter(is_unassigned));
        }
        // In order, so that the cursor decodes each block of the dictionary once.
        unassigned.sort_unstable();
        unassigned.dedup();
        self.unassigned -= unassigned.len();
        if let Some(digests) = self.digests {
            let long = unassigned.drain(unassigned.partition_point(|&ordinal| ordinal < plain)..);
            digests.read(digests.entries(long)?, |entry, value| -> Result<()> {
                self.codes[entry.ordinal as usize] = strings.intern(value)? as u32 + 1;
                Ok(())
            })?;
        }
        self.shard.spend(unassigned.len() as u64);
        let mut cursor = terms.cursor();
        for ordinal in unassigned {
            cursor.seek_ordinal(ordinal)?;
            self.codes[ordinal as usize] = strings.intern(cursor.term())? as u32 + 1;
        }
        self.same_order =
            self.unassigned == 0 && (1..).zip(&self.codes).all(|(at, &code)| at == code);
        Ok(())
    }
}

/// Fills `out` with the numbers at `docs`, and returns a range that holds them.
#[multiversion(targets("x86_64+avx2"))]
fn read_at(
    numbers: Numbers<'_>,
    docs: &[DocId],
    consecutive: bool,
    out: &mut [u64],
) -> Option<(u64, u64)> {
    #[inline(always)]
    fn widen<T: Copy>(
        offsets: &[T],
        value: impl Fn(T) -> u64,
        (docs, consecutive): (&[DocId], bool),
        out: &mut [u64],
    ) {
        if consecutive {
            let offsets = &offsets[docs[0] as usize % WINDOW..];
            out.iter_mut().zip(offsets).for_each(|(out, &offset)| *out = value(offset));
        } else {
            out.iter_mut()
                .zip(docs)
                .for_each(|(out, &doc)| *out = value(offsets[doc as usize % WINDOW]));
        }
    }
    let (mut docs, mut rest, mut bounds) = (docs, out, None);
    while let Some(&first) = docs.first() {
        let index = first as usize / WINDOW;
        let here = docs.split_off(..docs.partition_point(|&doc| doc as usize / WINDOW == index))?;
        let out = rest.split_off_mut(..here.len())?;
        let NumberBlock { min, max, offsets } = numbers.block(index);
        let rows = (here, consecutive);
        match offsets {
            Offsets::Zero(_) => out.fill(min),
            Offsets::U8(offsets) => widen(offsets, |[byte]| min + u64::from(byte), rows, out),
            Offsets::U16(offsets) => {
                widen(offsets, |bytes| min + u64::from(u16::from_le_bytes(bytes)), rows, out)
            }
            Offsets::U32(offsets) => {
                widen(offsets, |bytes| min + u64::from(u32::from_le_bytes(bytes)), rows, out)
            }
            Offsets::U64(offsets) => {
                widen(offsets, |bytes| min + u64::from_le_bytes(bytes), rows, out)
            }
        }
        bounds = Some(bounds.map_or((min, max), |(low, high)| (min.min(low), max.max(high))));
    }
    bounds
}
