//! JSON that is not a document a line: arrays of documents, or documents that span lines.
//!
//! The splitter only finds where each document ends. Indexing checks what is inside.

use crate::json_wrapper::{PathScanner, Step};
use crate::{Documents, MAX_DOCUMENT_BYTES, Refused};

#[derive(Default)]
pub struct ArraySplitter {
    wrapper: Option<Wrapper>,
    /// The document so far, without its line ends and indentation.
    current: Vec<u8>,
    start_line: u64,
    line_ends: u64,
    in_array: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    indenting: bool,
}

/// The objects around the records.
struct Wrapper {
    scanner: PathScanner,
    /// The dotted path of the records' array.
    records: String,
    found: bool,
}

impl ArraySplitter {
    /// With `records`, the input is objects, and the documents are in their arrays at that path.
    pub fn new(records: Option<String>) -> Self {
        let wrapper = |records| Wrapper { scanner: PathScanner::default(), records, found: false };
        Self { wrapper: records.map(wrapper), ..Self::default() }
    }

    /// Returns the documents that `block` completes. An empty block ends the input. After a fault
    /// of structure the next document cannot be found, so the fault is returned with the documents
    /// before it, and nothing more may be fed.
    pub fn feed(&mut self, block: &[u8]) -> (Documents, Option<Refused>) {
        let mut out = Documents::default();
        let (mut wrapper, mut bytes) = (self.wrapper.take(), block.iter());
        let mut fault = match &mut wrapper {
            None => bytes.try_for_each(|&byte| self.push(byte, &mut out)).err(),
            Some(wrapper) => bytes.try_for_each(|&byte| self.unwrap(wrapper, byte, &mut out)).err(),
        };
        let in_wrapper = wrapper.as_ref().is_some_and(|wrapper| wrapper.scanner.is_inside());
        self.wrapper = wrapper;
        if block.is_empty() && (self.in_array || in_wrapper || !self.current.is_empty()) {
            fault = Some("the JSON ends too early");
        } else if self.current.len() > MAX_DOCUMENT_BYTES {
            fault = Some("the document is longer than 100 MB");
        }
        let line = if self.current.is_empty() { self.line_ends + 1 } else { self.start_line };
        (out, fault.map(|reason| Refused::new(line, reason, b"")))
    }

    fn unwrap(
        &mut self,
        wrapper: &mut Wrapper,
        byte: u8,
        out: &mut Documents,
    ) -> Result<(), &'static str> {
        let step = wrapper.scanner.step(byte);
        if self.in_array || wrapper.scanner.is_in_array_at(&wrapper.records) {
            wrapper.found = true;
            return self.push(byte, out);
        }
        self.line_ends += u64::from(byte == b'\n');
        if step == Step::End && !std::mem::take(&mut wrapper.found) {
            return Err("the JSON that ends here has no list under the name that --records gives");
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, byte: u8, out: &mut Documents) -> Result<(), &'static str> {
        if self.in_string {
            if byte == b'\n' {
                return Err("a string in this document is not closed on its line");
            }
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            self.current.push(byte);
            return Ok(());
        }
        let indenting = std::mem::take(&mut self.indenting);
        match byte {
            b'\n' | b'\r' => {
                self.line_ends += u64::from(byte == b'\n');
                self.indenting = true;
                // Two words must not run together.
                if self.current.last().is_some_and(u8::is_ascii_alphanumeric) {
                    self.current.push(b' ');
                }
            }
            b' ' | b'\t' if indenting || self.current.is_empty() => self.indenting = true,
            b'[' if !self.in_array && self.current.is_empty() => self.in_array = true,
            b',' if self.depth == 0 => self.finish(out),
            b']' if self.depth == 0 && self.in_array => {
                self.in_array = false;
                self.finish(out);
            }
            b']' | b'}' if self.depth == 0 => return Err("this bracket closes nothing"),
            _ => {
                if self.current.is_empty() {
                    self.start_line = self.line_ends + 1;
                }
                self.current.push(byte);
                match byte {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' if self.depth == 1 => {
                        self.depth = 0;
                        self.finish(out);
                    }
                    b'}' | b']' => self.depth -= 1,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Documents) {
        if !self.current.is_empty() {
            out.data.append(&mut self.current);
            out.data.push(b'\n');
            out.lines.push(self.start_line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_do_not_depend_on_where_blocks_end() {
        let text = "[\n {\"a\": \"}\\\\\",\r\n  \"b\": [1, {\"c\": \"\\\"]\"}]},\n 7, {}\n]\n";
        for size in 1..=text.len() {
            let (mut splitter, mut data, mut lines) = (ArraySplitter::default(), vec![], vec![]);
            for block in text.as_bytes().chunks(size).chain([&[][..]]) {
                let (documents, fault) = splitter.feed(block);
                assert!(fault.is_none());
                data.extend(documents.data);
                lines.extend(documents.lines);
            }
            assert_eq!(data, b"{\"a\": \"}\\\\\",\"b\": [1, {\"c\": \"\\\"]\"}]}\n7\n{}\n");
            assert_eq!(lines, [2, 4, 4]);
        }
    }
}
