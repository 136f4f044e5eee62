//! Rows of units, headings and footnotes. Taken as documents, they would turn numbers into text.
//!
//! Such a row has only words, all of them in columns that otherwise have none. That is known only
//! at the end of the table, so the few rows that may be notes are held back until then.

use crate::convert::{is_infinite, is_missing};
use crate::dates::Moment;
use crate::numbers::{self, Decimal};
use crate::survey::Finding;

pub const REASON: &str = "this row has only words where the others have numbers or dates, so it is \
                          taken as units or a note, not a document";

/// Fewer cells than this do not show that a column is one of numbers or dates.
const LEAST_CELLS: u64 = 2;
/// With more rows of words than this, they are data, such as codes that begin with a letter.
const MOST_NOTES: usize = 10;

#[derive(Default)]
pub struct Notes {
    held: Vec<(u64, Vec<String>)>,
    has_rows: bool,
}

impl Notes {
    /// Holds the row back if it may be a note. `findings` describe the rows above it.
    pub fn hold(&mut self, line: u64, cells: &[&str], findings: &[Finding]) -> bool {
        let is_first = !std::mem::replace(&mut self.has_rows, true);
        let has_gap =
            || cells.iter().zip(findings).any(|(c, found)| c.is_empty() && found.cells > 0);
        // In a table of one column, a word is all that a document has.
        let is_held = cells.len() > 1
            && self.held.len() <= MOST_NOTES
            && (is_first || (is_out_of_place(cells, findings) && has_gap()))
            && cells.iter().all(|cell| cell.is_empty() || is_word(cell));
        if is_held {
            self.held.push((line, cells.iter().map(|&cell| cell.into()).collect()));
        }
        is_held
    }

    /// Gives the lines of the notes, and adds the other rows that were held to `findings`.
    pub fn finish(&mut self, findings: &mut [Finding]) -> Vec<u64> {
        let (are_few, mut lines) = (self.held.len() <= MOST_NOTES, Vec::new());
        for (line, cells) in self.held.drain(..) {
            let cells: Vec<&str> = cells.iter().map(String::as_str).collect();
            if are_few && is_out_of_place(&cells, findings) {
                lines.push(line);
                continue;
            }
            for (finding, cell) in findings.iter_mut().zip(cells) {
                finding.add(line, cell, &mut String::new());
            }
        }
        lines
    }
}

fn is_out_of_place(cells: &[&str], findings: &[Finding]) -> bool {
    let takes_no_words = |column: &Finding| column.cells >= LEAST_CELLS && column.has_no_words();
    cells.iter().zip(findings).all(|(cell, column)| cell.is_empty() || takes_no_words(column))
}

fn is_word(cell: &str) -> bool {
    let mut json = String::new();
    !(numbers::is_plain(cell) || is_missing(cell) || is_infinite(cell))
        && Decimal::ALL.iter().all(|&way| numbers::read(cell, way, &mut json).is_none())
        && Moment::readings(cell) == [None; 3]
}
