//! The rows of a table that arrives in blocks, which may end anywhere.

use csv::{ByteRecord, ReaderBuilder};

use crate::{MAX_DOCUMENT_BYTES, Refused};

#[derive(Clone)]
pub struct Layout {
    pub delimiter: u8,
    /// The header's cells, which a file made by joining others repeats.
    pub header: Vec<String>,
    /// The line where the rows begin.
    pub first_line: u64,
}

pub struct Row<'a> {
    pub line: u64,
    pub raw: &'a [u8],
    pub is_last: bool,
    /// The trimmed cells, as many as the header has, or the reason why the row is refused.
    pub cells: Result<&'a [&'a str], String>,
}

pub struct Records {
    layout: Layout,
    pending: Vec<u8>,
    line: u64,
}

impl Records {
    pub fn new(layout: Layout) -> Self {
        Self { line: layout.first_line, layout, pending: Vec::new() }
    }

    /// Visits the rows that `block` completes, except blank ones. An empty block ends the input.
    pub fn feed(&mut self, block: &[u8], mut visit: impl FnMut(Row)) -> Result<(), Refused> {
        let mut data = std::mem::take(&mut self.pending);
        data.extend_from_slice(block);
        let mut done = 0;
        loop {
            let (used, resumed) = self.read(&data[done..], block.is_empty(), &mut visit)?;
            done += used;
            if !resumed {
                break;
            }
        }
        data.drain(..done);
        self.pending = data;
        if self.pending.len() > MAX_DOCUMENT_BYTES {
            let reason = "the row is longer than 100 MB; is a quote left open?";
            return Err(Refused::new(self.line, reason, b""));
        }
        Ok(())
    }

    /// Visits whole rows. Returns the bytes used, and whether a stray quote stopped the reading.
    fn read(
        &mut self,
        data: &[u8],
        last: bool,
        visit: &mut impl FnMut(Row),
    ) -> Result<(usize, bool), Refused> {
        let delimiter = self.layout.delimiter;
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        let (mut reader, mut record, mut done) = (builder.from_reader(data), ByteRecord::new(), 0);
        while reader.read_byte_record(&mut record).expect("memory is read, and any width will do") {
            let end = reader.position().byte() as usize;
            // A spreadsheet may add rows of delimiters below the last one.
            let is_filled = |&byte: &u8| byte != delimiter && !byte.is_ascii_whitespace();
            let rest = &data[end..];
            let is_last = !rest.iter().any(is_filled) && record.as_slice().iter().any(is_filled);
            if !last && (is_last || rest.trim_ascii_start().is_empty()) {
                break;
            }
            let start =
                done + data[done..end].iter().take_while(|&&byte| is_line_end(byte)).count();
            self.line += line_ends(data, done, start);
            let length = data[start..end].iter().rposition(|&byte| !is_line_end(byte));
            let raw = &data[start..start + length.map_or(0, |at| at + 1)];
            if memchr::memchr(b'"', raw).is_some() && !well_quoted(raw, delimiter) {
                // The quote may have swallowed good rows, so only its own line is given up.
                let raw = &raw[..memchr::memchr2(b'\r', b'\n', raw).unwrap_or(raw.len())];
                if delimiter == b'\t' {
                    // Many programs write TSV with no quoting at all.
                    self.pass(raw, &raw.split(|&byte| byte == b'\t').collect(), false, visit)?;
                } else {
                    let reason = "a quote is left open, or text follows a closing quote";
                    visit(Row { line: self.line, raw, is_last: false, cells: Err(reason.into()) });
                }
                return Ok((start + raw.len(), true));
            }
            self.pass(raw, &record, is_last, visit)?;
            self.line += line_ends(data, start, end);
            done = end;
        }
        // A line end is left for the next block, which may begin with the rest of it.
        if !last && data[..done].ends_with(b"\r") {
            self.line -= line_ends(data, done - 1, done);
            done -= 1;
        }
        Ok((done, false))
    }

    fn pass(
        &self,
        raw: &[u8],
        record: &ByteRecord,
        is_last: bool,
        visit: &mut impl FnMut(Row),
    ) -> Result<(), Refused> {
        let undecodable = || {
            let reason = "this is not UTF-8; name the file's encoding with --encoding";
            Refused::new(self.line, reason, raw)
        };
        let text = str::from_utf8(record.as_slice()).map_err(|_| undecodable())?;
        let mut cells = Vec::with_capacity(record.len());
        for range in (0..record.len()).filter_map(|at| record.range(at)) {
            cells.push(unpadded(text.get(range).ok_or_else(undecodable)?));
        }
        let (header, filled) =
            (&self.layout.header, cells.iter().rposition(|cell| !cell.is_empty()));
        let Some(last_filled) = filled else { return Ok(()) };
        let cells = if last_filled >= header.len() || cells.len() < header.len() {
            Err(format!("the row has {} cells, and the header {}", cells.len(), header.len()))
        } else if header.len() > 1
            && header.iter().zip(&cells).all(|(a, b)| a == b.trim_start_matches('\u{feff}'))
        {
            return Ok(());
        } else {
            Ok(&cells[..header.len()])
        };
        visit(Row { line: self.line, raw, is_last, cells });
        Ok(())
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Counts LF, and CR where no LF follows it.
fn line_ends(data: &[u8], start: usize, end: usize) -> u64 {
    let ends = memchr::memchr2_iter(b'\r', b'\n', &data[start..end]);
    ends.filter(|at| !data[start + at..].starts_with(b"\r\n")).count() as u64
}

/// A quote after a space does not open a cell for the parser, so such quotes are taken off here.
fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    let inner = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| cell.starts_with(' ') && !inner.contains('"')).unwrap_or(trimmed)
}

/// Whether each cell that opens with a quote also closes with one. The parser forgives the others,
/// and so drops their quotes or joins rows.
fn well_quoted(mut row: &[u8], delimiter: u8) -> bool {
    loop {
        let is_quoted = row.starts_with(b"\"");
        while row.starts_with(b"\"") {
            let Some(closing) = memchr::memchr(b'"', &row[1..]) else { return false };
            row = &row[closing + 2..];
        }
        let end = memchr::memchr(delimiter, row).unwrap_or(row.len());
        if is_quoted && !row[..end].trim_ascii().is_empty() {
            return false;
        }
        match row.get(end + 1..) {
            Some(rest) => row = rest,
            None => return true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_and_lines_do_not_depend_on_where_blocks_end() {
        let text = "1,é\r\n\r\n2,\"x\r\ny\"\r\n3,\"open\r\n4,\"z\"\r\n,\r\na,b\r\n5\r\n6, \"w\"";
        for size in 1..=text.len() {
            let header = vec!["a".into(), "b".into()];
            let mut records = Records::new(Layout { delimiter: b',', header, first_line: 2 });
            let mut rows = Vec::new();
            for block in text.as_bytes().chunks(size).chain([&[][..]]) {
                let show =
                    |row: Row| (row.line, row.cells.map_or("?".into(), |cells| cells.join("|")));
                records.feed(block, |row| rows.push(show(row))).unwrap();
            }
            let expected =
                [(2, "1|é"), (4, "2|x\r\ny"), (6, "?"), (7, "4|z"), (10, "?"), (11, "6|w")];
            assert_eq!(rows, expected.map(|(line, row)| (line, row.to_owned())), "{size}");
        }
    }
}
