//! Walking JSON a level at a time, so that values keep their spelling and most need no copy.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A string, number or boolean.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scalar<'a> {
    Text(Cow<'a, str>),
    /// As it was written.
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
