//! Walking JSON a level at a time, so that values keep their spelling and most need no copy.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use shoal_base::{cancel, memory};

use crate::numbers::is_spelled_whole;

/// A string, number or boolean.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scalar<'a> {
    Text(Cow<'a, str>),
    /// A number, as it was written.
    Number(Cow<'a, str>),
    Bool(bool),
}

impl<'a> Scalar<'a> {
    pub fn from_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.into())),
            Value::Number(number) => Some(Self::Number(number.to_string().into())),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number(text) => text,
            Self::Bool(true) => "true",
            Self::Bool(false) => "false",
        }
    }
}

/// One level of a value.
pub(crate) enum Node<'a> {
    Null,
    Scalar(Scalar<'a>),
    Array(Vec<&'a RawValue>),
    Object(Members<'a>),
}

impl<'a> Node<'a> {
    pub fn read(raw: &'a RawValue) -> serde_json::Result<Self> {
        let text = raw.get();
        Ok(match text.as_bytes()[0] {
            b'"' if memchr::memchr(b'\\', text.as_bytes()).is_none() => {
                Self::Scalar(Scalar::Text(text[1..text.len() - 1].into()))
            }
            b'"' => Self::Scalar(Scalar::Text(serde_json::from_str::<String>(text)?.into())),
            b'[' => Self::Array(serde_json::from_str(text)?),
            b'{' => Self::Object(serde_json::from_str(text)?),
            b'n' => Self::Null,
            first @ (b't' | b'f') => Self::Scalar(Scalar::Bool(first == b't')),
            _ => Self::Scalar(Scalar::Number(text.into())),
        })
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, repeated keys included.
pub(crate) struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl Members<'_> {
    pub fn repeated_key(&self) -> Option<&str> {
        let mut keys = self.0.iter().map(|(key, _)| &**key);
        if self.0.len() <= 16 {
            let earlier = |at: usize, key: &str| self.0[..at].iter().any(|(other, _)| other == key);
            return keys.enumerate().find_map(|(at, key)| earlier(at, key).then_some(key));
        }
        let mut seen = foldhash::HashSet::default();
        keys.find(|key| !seen.insert(*key))
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Key(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}

/// Calls `visit` with the text of each string, number and boolean in a document, as a field of
/// strings indexes it.
pub fn for_each_scalar(source: &[u8], visit: &mut impl FnMut(&str)) -> serde_json::Result<()> {
    fn walk(raw: &RawValue, visit: &mut impl FnMut(&str)) -> serde_json::Result<()> {
        match Node::read(raw)? {
            Node::Null => {}
            Node::Scalar(scalar) => visit(scalar.text()),
            Node::Array(items) => items.into_iter().try_for_each(|item| walk(item, visit))?,
            Node::Object(members) => members.0.iter().try_for_each(|(_, raw)| walk(raw, visit))?,
        }
        Ok(())
    }
    let Members(members) = serde_json::from_slice(source)?;
    members.iter().try_for_each(|(_, raw)| walk(raw, visit))
}

/// Reads JSON into a tree in which a whole number past 64 bits is a string of its digits. As a
/// number it would be rounded to a float, and so stand for its neighbours too.
pub fn read_json(json: &[u8]) -> serde_json::Result<Value> {
    if json.len() > 1 << 16 {
        cancel::check_room(memory::tree_size(json));
    }
    let mut tree = serde_json::from_slice(json)?;
    if has_huge_float(&tree) {
        restore_digits(&mut tree, serde_json::from_slice(json)?)?;
    }
    Ok(tree)
}

fn has_huge_float(tree: &Value) -> bool {
    match tree {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 2f64.powi(63))
        }
        Value::Array(items) => items.iter().any(has_huge_float),
        Value::Object(members) => members.values().any(has_huge_float),
        _ => false,
    }
}

/// Replaces each whole number past 64 bits in `tree` by its digits in `raw`, the tree's JSON.
fn restore_digits(tree: &mut Value, raw: &RawValue) -> serde_json::Result<()> {
    match (Node::read(raw)?, &mut *tree) {
        (Node::Array(raws), Value::Array(items)) => {
            items.iter_mut().zip(raws).try_for_each(|(item, raw)| restore_digits(item, raw))?;
        }
        (Node::Object(raws), Value::Object(members)) => {
            // Of a repeated key, the tree has the last value.
            for (key, raw) in raws.0.into_iter().collect::<foldhash::HashMap<_, _>>() {
                members.get_mut(&*key).map_or(Ok(()), |member| restore_digits(member, raw))?;
            }
        }
        (Node::Scalar(Scalar::Number(text)), number)
            if has_huge_float(number) && is_spelled_whole(&text) =>
        {
            *number = text.into();
        }
        _ => {}
    }
    Ok(())
}

/// `true` and `false`, quoted or not.
pub(crate) fn as_flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

/// A number, quoted or not.
pub(crate) fn as_number<T: std::str::FromStr>(value: &Value) -> Option<T> {
    Scalar::from_value(value)?.text().parse().ok()
}

/// A string or a list of strings.
pub(crate) fn as_strings(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// How many objects and arrays lie within each other at most, in valid JSON.
pub(crate) fn depth(json: &str) -> usize {
    let (mut bytes, mut quoted, mut level, mut deepest) = (json.bytes(), false, 0, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' if !quoted => (level, deepest) = (level + 1, deepest.max(level + 1)),
            b']' | b'}' if !quoted => level -= 1,
            _ => {}
        }
    }
    deepest
}
