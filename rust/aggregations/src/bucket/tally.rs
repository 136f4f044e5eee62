//! How many rows have each stored code of a field, found without a step for each row.

use shoal_base::calendar::Rounding;
use shoal_base::cancel;
use shoal_index::{NumberBlock, Offsets, SegmentReader};
use shoal_mapping::{decode_i64, encode_i64};
use shoal_search::Mask;
use shoal_search::scorer::InRange;

use crate::Result;
use crate::source::Stored;

/// Reading a term's entry costs about what collecting this many rows does, and so does taking
/// back the values of a row that is not searchable.
const ROWS_PER_STEP: u64 = 8;
/// A window with fewer matches is quicker to collect by its rows.
const LEAST_ROWS: u32 = 256;
/// A vector scan for one range of codes costs about what collecting this many rows does.
const ROWS_PER_SCAN: u32 = 48;

/// Codes in increasing order, each with a count that is not 0.
#[derive(Default)]
pub(super) struct Tally {
    pub codes: Vec<u64>,
    pub counts: Vec<u64>,
}

impl Tally {
    fn add(&mut self, code: u64, count: u32) {
        if count > 0 {
            self.codes.push(code);
            self.counts.push(count.into());
        }
    }

    /// Counts a segment's searchable rows by the document frequencies of the field's terms.
    pub fn of_segment(
        stored: &Stored,
        is_text: bool,
        reader: &SegmentReader,
    ) -> Result<Option<Self>> {
        let (rows, hidden) = (u64::from(reader.num_docs()), reader.max_doc() - reader.num_docs());
        let Some(terms) =
            stored.terms.filter(|terms| (terms.len() + u64::from(hidden)) * ROWS_PER_STEP <= rows)
        else {
            return Ok(None);
        };
        let (mut cursor, mut codes, mut counts) = (terms.cursor(), Vec::new(), Vec::new());
        while cursor.advance()? {
            codes.push(match cursor.term().first_chunk() {
                Some(bytes) if !is_text => u64::from_be_bytes(*bytes),
                _ => cursor.ordinal(),
            });
            counts.push(cursor.info().doc_freq);
        }
        for (at, doc) in reader.hidden_rows().enumerate() {
            cancel::check_at(at);
            cancel::check_for(stored.column.range(doc).len());
            let mut last = None;
            for code in stored.column.values(doc).filter(|&code| last.replace(code) != Some(code)) {
                let place = if is_text { Ok(code as usize) } else { codes.binary_search(&code) };
                place.into_iter().for_each(|place| counts[place] -= 1);
            }
        }
        let mut tally = Self::default();
        codes.into_iter().zip(counts).for_each(|(code, count)| tally.add(code, count));
        Ok(Some(tally))
    }

    /// Counts the rows of a window, if its values lie close together.
    pub fn of_window(block: NumberBlock, mask: &Mask) -> Option<Self> {
        let (rows, mut tally) = (mask.count(), Self::default());
        match block.offsets {
            _ if rows < LEAST_ROWS => return None,
            _ if block.max - block.min < u64::from(rows / ROWS_PER_SCAN / 4) => {
                for code in block.min..=block.max {
                    tally.add(code, InRange { min: code, max: code }.count(block, mask));
                }
            }
            Offsets::U8(offsets) => {
                let mut counts = [0; 256];
                mask.iter().for_each(|at| counts[usize::from(offsets[at][0])] += 1);
                (block.min..=block.max)
                    .zip(counts)
                    .for_each(|(code, count)| tally.add(code, count));
            }
            _ => return None,
        }
        Some(tally)
    }

    /// Counts the rows of a window of dates, if it spans few buckets. Each code is one instant that
    /// stands for all those that round alike.
    pub fn of_dates(block: NumberBlock, mask: &Mask, rounding: &Rounding) -> Option<Self> {
        let (rows, mut tally) = (mask.count(), Self::default());
        let spans = (block.max - block.min) / rounding.unit.length() as u64;
        if rows < LEAST_ROWS || spans >= u64::from(rows / ROWS_PER_SCAN) {
            return None;
        }
        let mut min = block.min;
        while min <= block.max {
            let instants = rounding.span(decode_i64(min)).instants;
            let end = instants.contains(&decode_i64(min)).then(|| encode_i64(instants.end))?;
            tally.add(min, InRange { min, max: end - 1 }.count(block, mask));
            min = end;
        }
        Some(tally)
    }
}
