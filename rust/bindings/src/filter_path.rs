//! `filter_path`: keeping or dropping the parts of an answer that dotted patterns reach.
//!
//! `*` stands for any part of one key and `**` for any number of keys. Arrays are looked through. A
//! leading `-` drops instead of keeping, and wins. No tree is built, so the memory is that of the
//! output, and values keep their text.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use shoal_mapping::wildcard_match;

const MAX_DEPTH: usize = 512;

pub fn filter(json: &[u8], paths: &[String]) -> serde_json::Result<Vec<u8>> {
    let dropped: Vec<_> = paths.iter().filter_map(|p| p.strip_prefix('-')).map(keys).collect();
    let mut kept: Vec<_> = paths.iter().filter(|p| !p.starts_with('-')).map(|p| keys(p)).collect();
    if kept.is_empty() {
        kept.push(Vec::new());
    }
    let (value, mut out): (&RawValue, _) = (serde_json::from_slice(json)?, Vec::new());
    let (kept, dropped) = (Patterns::new(&kept), Patterns::new(&dropped));
    if !(Level { kept: &kept, dropped: &dropped, depth: 0, out: &mut out }).write(value)? {
        out = if value.get().starts_with('[') { b"[]" } else { b"{}" }.to_vec();
    }
    Ok(out)
}

/// Splits a path at the dots that no backslash precedes.
fn keys(path: &str) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for piece in path.split('.') {
        match keys.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.extend([".", piece]);
            }
            _ => keys.push(piece.into()),
        }
    }
    keys
}

/// What is left of each pattern at some depth. An empty one has matched.
#[derive(Clone)]
struct Patterns<'a>(Vec<&'a [String]>);

impl<'a> Patterns<'a> {
    fn new(patterns: &'a [Vec<String>]) -> Self {
        Self(patterns.iter().map(Vec::as_slice).collect())
    }

    fn has_matched(&self) -> bool {
        self.0.iter().any(|pattern| pattern.is_empty())
    }

    fn below(&self, key: &str) -> Self {
        let mut left = self.step(key);
        if key.contains('.') {
            // A key with dots, as in flat settings, also counts as several keys.
            left.0.extend(key.split('.').fold(self.clone(), |left, piece| left.step(piece)).0);
        }
        left
    }

    fn step(&self, key: &str) -> Self {
        let mut left = Vec::new();
        for mut pattern in self.0.iter().copied() {
            while pattern.first().is_some_and(|first| first == "**") {
                left.push(pattern);
                pattern = &pattern[1..];
            }
            match pattern {
                [] => return Self(vec![pattern]),
                [first, rest @ ..] if wildcard_match(first, key) => left.push(rest),
                _ => {}
            }
        }
        left.sort_unstable_by_key(|pattern| (pattern.as_ptr(), pattern.len()));
        left.dedup_by(|one, other| std::ptr::eq(*one, *other));
        Self(left)
    }
}

struct Level<'a> {
    kept: &'a Patterns<'a>,
    dropped: &'a Patterns<'a>,
    depth: usize,
    out: &'a mut Vec<u8>,
}

impl Level<'_> {
    /// Appends what is left of `value`, and tells whether that counts as anything.
    fn write(self, value: &RawValue) -> serde_json::Result<bool> {
        let (text, is_kept) = (value.get(), self.kept.has_matched());
        if self.dropped.has_matched() || self.kept.0.is_empty() {
            return Ok(false);
        }
        if !text.starts_with(['{', '[']) || (is_kept && self.dropped.0.is_empty()) {
            self.out.extend(if is_kept { text.as_bytes() } else { b"" });
            return Ok(is_kept);
        }
        if self.depth == MAX_DEPTH {
            return Err(de::Error::custom("the answer is nested too deeply for [filter_path]"));
        }
        Ok(value.deserialize_any(self)? || is_kept)
    }

    /// Appends a member or an item with its comma, or else nothing.
    fn write_child<E: de::Error>(&mut self, key: Option<&str>, value: &RawValue) -> Result<(), E> {
        let start = self.out.len();
        let below = key.map(|key| (self.kept.below(key), self.dropped.below(key)));
        let (kept, dropped) = below.as_ref().map_or((self.kept, self.dropped), |(k, d)| (k, d));
        if let Some(key) = key {
            serde_json::to_writer(&mut *self.out, key).map_err(E::custom)?;
            self.out.push(b':');
        }
        let child = Level { kept, dropped, depth: self.depth + 1, out: self.out };
        if child.write(value).map_err(E::custom)? {
            self.out.push(b',');
        } else {
            self.out.truncate(start);
        }
        Ok(())
    }

    /// Closes a container, and tells whether it has children.
    fn close(self, bracket: u8) -> bool {
        let has_children = self.out.pop_if(|last| *last == b',').is_some();
        self.out.push(bracket);
        has_children
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<bool, A::Error> {
        self.out.push(b'{');
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            self.write_child(Some(&key), value)?;
        }
        Ok(self.close(b'}'))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<bool, A::Error> {
        self.out.push(b'[');
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.write_child(None, item)?;
        }
        Ok(self.close(b']'))
    }
}
