//! A JSON object around a list of records, as web APIs answer: `{"count": 2, "items": [...]}`.

/// The most members that are listed: enough to recognise a wrapper, and a bound on memory.
const MOST_MEMBERS: usize = 10_000;

/// Follows the dotted path of the current member. An array is one value, whatever is in it.
#[derive(Default)]
pub struct PathScanner {
    path: String,
    /// For each open object, the length of its own path.
    objects: Vec<usize>,
    /// The brackets that are open, counted from the outermost array.
    array_depth: usize,
    /// The key that is being read, with its quotes.
    key: Vec<u8>,
    expects_key: bool,
    in_string: bool,
    escaped: bool,
}

#[derive(PartialEq)]
pub enum Step {
    Other,
    /// The path now names a new member.
    Member,
    /// An object begins directly inside the member's array.
    Record,
    /// A value at the top of the file is complete.
    End,
}

impl PathScanner {
    pub fn step(&mut self, byte: u8) -> Step {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            self.key.extend(self.expects_key.then_some(byte));
            return Step::Other;
        }
        match byte {
            b'"' => {
                self.in_string = true;
                self.key.extend(self.expects_key.then_some(byte));
            }
            b'[' => self.array_depth += 1,
            b'{' if self.array_depth > 0 => {
                self.array_depth += 1;
                return if self.array_depth == 2 { Step::Record } else { Step::Other };
            }
            b'{' => {
                self.objects.push(self.path.len());
                self.expects_key = true;
            }
            b']' | b'}' => {
                if self.array_depth > 0 {
                    self.array_depth -= 1;
                } else {
                    self.path.truncate(self.objects.pop().unwrap_or(0));
                    self.expects_key = false;
                }
                return if self.is_inside() { Step::Other } else { Step::End };
            }
            b',' if self.array_depth == 0 => self.expects_key = !self.objects.is_empty(),
            b':' if self.expects_key => return self.enter_member(),
            _ => {}
        }
        Step::Other
    }

    pub fn is_inside(&self) -> bool {
        self.array_depth > 0 || !self.objects.is_empty()
    }

    pub fn is_in_array_at(&self, path: &str) -> bool {
        self.array_depth > 0 && self.path == path
    }

    fn enter_member(&mut self) -> Step {
        self.path.truncate(self.objects.last().copied().unwrap_or(0));
        self.path.extend((!self.path.is_empty()).then_some('.'));
        self.path += &serde_json::from_slice::<String>(&self.key).unwrap_or_default();
        self.key.clear();
        self.expects_key = false;
        Step::Member
    }
}

/// The members of the object that `head` holds or begins, by dotted path, each with the number of
/// objects in its array. There are none if `head` is anything but a single object.
pub fn outline(head: &[u8]) -> Vec<(String, u64)> {
    let (mut scanner, mut members) = (PathScanner::default(), Vec::new());
    let head = head.trim_ascii();
    if !head.starts_with(b"{") {
        return members;
    }
    for (at, &byte) in head.iter().enumerate() {
        match scanner.step(byte) {
            Step::Member if members.len() == MOST_MEMBERS => break,
            Step::Member => members.push((scanner.path.clone(), 0)),
            Step::Record => members.last_mut().into_iter().for_each(|member| member.1 += 1),
            Step::End if at + 1 < head.len() => return Vec::new(),
            Step::End | Step::Other => {}
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_object_has_an_outline() {
        let text = br#"{"n": "]:\"", "a": {"\u00e9": [{"x": [{}]}, 1, {}], "e": {}}, "z": []}"#;
        let members = [("n", 0), ("a", 0), ("a.é", 2), ("a.e", 0), ("z", 0)];
        assert_eq!(outline(text), members.map(|(path, records)| (path.to_owned(), records)));
        assert_eq!(outline(&[&text[..], b"\n{}"].concat()), []);
        assert_eq!(outline(b"[{}]"), []);
    }
}
