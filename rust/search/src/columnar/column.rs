//! Reading a block's values out of one field's column.

use multiversion::multiversion;
use shoal_index::{
    Column, DocId, NumberBlock, Numbers, Offsets, SegmentReader, TermDictionary, WINDOW,
};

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
    pub fn spread<'b, T: Copy>(&self, items: &'b [T], buffer: &'b mut Vec<T>) -> &'b [T] {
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
            self.codes.extend(std::iter::from_fn(|| Some(present.next_if(|it| it.0 == row)?.1)));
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
    column: Option<Column<'a>>,
    terms: Option<TermDictionary<'a>>,
    /// By ordinal, one more than the term's code; 0 until the term is first met.
    codes: Vec<u32>,
    unmet: usize,
    /// Whether each ordinal is its own code, as in the first segment or one with the same terms.
    same_order: bool,
}

impl<'a> ColumnReader<'a> {
    pub fn enter(&mut self, segment: &'a SegmentReader, name: &str) -> Result<()> {
        let field = segment.segment().field(name);
        self.column = field.map(|field| field.column()).transpose()?.flatten();
        self.terms = field.and_then(|field| field.terms());
        self.forget();
        Ok(())
    }

    /// Drops the codes of its terms, which belong to one table of strings.
    pub fn forget(&mut self) {
        (self.codes, self.same_order) = (Vec::new(), false);
    }

    /// Reads the stored numbers: for a field of terms, their ordinals.
    pub fn read(&self, block: Rows, out: &mut Values) {
        if let Some(numbers) = self.column.and_then(|column| column.dense()) {
            out.codes.resize(block.docs.len(), 0);
            (out.aligned, out.multiple) = (true, false);
            out.bounds = read_at(numbers, block.docs, block.consecutive, &mut out.codes);
            return;
        }
        out.clear();
        let Some(column) = &self.column else { return };
        let numbers = column.numbers();
        let mut current: Option<(usize, NumberBlock)> = None;
        for (row, &doc) in block.docs.iter().enumerate() {
            for at in column.range(doc) {
                let (_, values) = match current.filter(|it| it.0 == at / WINDOW) {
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
        if self.codes.is_empty() {
            (self.codes, self.unmet) = (vec![0; terms.len() as usize], terms.len() as usize);
        }
        if self.unmet > 0 {
            self.meet(terms, &values.codes, strings)?;
        }
        if !self.same_order {
            let codes = self.codes.as_slice();
            values.codes.iter_mut().for_each(|it| *it = u64::from(codes[*it as usize] - 1));
        }
        values.bounds = Some((0, strings.len() as u64 - 1));
        Ok(())
    }

    /// Gives codes to at least these ordinals.
    fn meet(
        &mut self,
        terms: TermDictionary,
        ordinals: &[u64],
        strings: &mut Strings,
    ) -> Result<()> {
        let is_unmet = |&ordinal: &u64| self.codes[ordinal as usize] == 0;
        let mut unmet: Vec<u64> = ordinals.iter().copied().filter(is_unmet).collect();
        // A seek decodes many terms, so once a fair share is wanted it is cheaper to read all.
        if (self.codes.len() - self.unmet + unmet.len()) * 16 >= self.codes.len() {
            unmet = (0..terms.len()).filter(is_unmet).collect();
        }
        // In order, so that the cursor decodes each block of the dictionary once.
        unmet.sort_unstable();
        unmet.dedup();
        self.unmet -= unmet.len();
        let mut cursor = terms.cursor();
        for ordinal in unmet {
            cursor.seek_ordinal(ordinal)?;
            self.codes[ordinal as usize] = strings.intern(cursor.term())? as u32 + 1;
        }
        self.same_order = self.unmet == 0 && (1..).zip(&self.codes).all(|(at, &code)| at == code);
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
    fn widen<const WIDTH: usize>(
        offsets: &[[u8; WIDTH]],
        min: u64,
        docs: &[DocId],
        consecutive: bool,
        out: &mut [u64],
    ) {
        let value = |offset: &[u8; WIDTH]| {
            let mut bytes = [0; 8];
            bytes[..WIDTH].copy_from_slice(offset);
            min + u64::from_le_bytes(bytes)
        };
        if consecutive {
            let offsets = &offsets[docs[0] as usize % WINDOW..];
            out.iter_mut().zip(offsets).for_each(|(out, offset)| *out = value(offset));
        } else {
            out.iter_mut()
                .zip(docs)
                .for_each(|(out, &doc)| *out = value(&offsets[doc as usize % WINDOW]));
        }
    }
    let (mut docs, mut rest, mut bounds) = (docs, out, None);
    while let Some(&first) = docs.first() {
        let index = first as usize / WINDOW;
        let here = docs.split_off(..docs.partition_point(|&doc| doc as usize / WINDOW == index))?;
        let out = rest.split_off_mut(..here.len())?;
        let NumberBlock { min, max, offsets } = numbers.block(index);
        match offsets {
            Offsets::Zero(_) => out.fill(min),
            Offsets::U8(offsets) => widen(offsets, min, here, consecutive, out),
            Offsets::U16(offsets) => widen(offsets, min, here, consecutive, out),
            Offsets::U32(offsets) => widen(offsets, min, here, consecutive, out),
            Offsets::U64(offsets) => widen(offsets, min, here, consecutive, out),
        }
        bounds = Some(bounds.map_or((min, max), |(low, high)| (min.min(low), max.max(high))));
    }
    bounds
}
