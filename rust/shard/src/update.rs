//! Partial updates: merging some fields into a source. What is not touched stays as written.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Condition, Error, Result};

/// Merging recurses, and reads each level again.
const MAX_DEPTH: usize = 128;

/// The body of an `_update`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Update<'a> {
    #[serde(borrow)]
    doc: Option<&'a RawValue>,
    #[serde(borrow)]
    upsert: Option<&'a RawValue>,
    #[serde(borrow)]
    script: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "flag")]
    scripted_upsert: Option<bool>,
    #[serde(default, deserialize_with = "flag")]
    doc_as_upsert: Option<bool>,
    #[serde(default, deserialize_with = "flag")]
    detect_noop: Option<bool>,
    if_seq_no: Option<u64>,
    if_primary_term: Option<u64>,
    #[serde(rename = "_source")]
    pub source_option: Option<Value>,
}

impl<'a> Update<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Error::malformed("the body of an update is a JSON object"));
        }
        let update: Self = serde_json::from_slice(body)
            .map_err(|error| Error::malformed(format!("the update cannot be read: {error}")))?;
        if update.script.is_some() || update.scripted_upsert == Some(true) {
            return Err(Error::illegal_argument(
                "an update takes [doc]: [script] is not supported",
            ));
        }
        if update.doc.is_none() {
            return Err(Error::validation("an update needs a [doc]"));
        }
        for (name, value) in [("doc", update.doc), ("upsert", update.upsert)] {
            if value.is_some_and(|value| !is_object(value.get())) {
                return Err(Error::malformed(format!("the [{name}] of an update is an object")));
            }
        }
        Ok(update)
    }

    /// The condition of the request, or else of this body.
    pub fn condition(&self, of_request: Condition) -> Result<Condition> {
        let own = Condition::new(self.if_seq_no, self.if_primary_term, None, None)?;
        match of_request.or(own) {
            Condition::Unchanged { .. } if self.upsert().is_some() => {
                Err(Error::validation("if_seq_no cannot go with an upsert"))
            }
            condition => Ok(condition),
        }
    }

    /// The source for a document that does not exist.
    pub fn upsert(&self) -> Option<&'a [u8]> {
        let source = if self.doc_as_upsert == Some(true) { self.doc } else { self.upsert };
        source.map(|source| source.get().as_bytes())
    }

    /// The updated source, or `None` if there is no need to write it.
    pub fn apply(&self, source: &[u8]) -> Result<Option<Vec<u8>>> {
        let doc = self.doc.map_or("{}", RawValue::get);
        let mut merged = Vec::with_capacity(source.len() + doc.len());
        let changed = merge(source, doc, 0, &mut merged)
            .map_err(|error| Error::malformed(format!("the update cannot be merged: {error}")))?;
        Ok((changed || self.detect_noop == Some(false)).then_some(merged))
    }
}

/// `true` or `false`, quoted or not.
pub(crate) fn flag<'de, D: Deserializer<'de>>(
    value: D,
) -> std::result::Result<Option<bool>, D::Error> {
    match Value::deserialize(value)? {
        Value::Bool(flag) => Ok(Some(flag)),
        Value::String(text) if text == "true" || text == "false" => Ok(Some(text == "true")),
        other => Err(serde::de::Error::custom(format!("expected true or false, not {other}"))),
    }
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, Hash)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The members of an object, in order.
pub(crate) struct Members<'a>(pub IndexMap<Text<'a>, &'a RawValue, foldhash::fast::RandomState>);

impl<'a> Members<'a> {
    pub fn read(object: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_slice(object).deserialize_map(Self(IndexMap::default()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry::<Text, _>()? {
            if self.0.contains_key(&key) {
                return Err(serde::de::Error::custom(format!("[{}] is given twice", key.0)));
            }
            self.0.insert(key, value);
        }
        Ok(self)
    }
}

fn is_object(json: &str) -> bool {
    json.starts_with('{')
}

/// Appends `old` with the members of `new`, and tells whether that changed any value.
/// Objects are merged; anything else, arrays included, is replaced.
fn merge(old: &[u8], new: &str, depth: usize, out: &mut Vec<u8>) -> serde_json::Result<bool> {
    if depth > MAX_DEPTH {
        return Err(serde::de::Error::custom(format!("it is more than {MAX_DEPTH} objects deep")));
    }
    let (Members(old), Members(new)) = (Members::read(old)?, Members::read(new.as_bytes())?);
    let kept =
        old.iter().map(|(key, value)| (key, value.get(), new.get(key).map(|given| given.get())));
    let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
    let mut changed = added.clone().next().is_some();
    let added = added.map(|(key, value)| (key, value.get(), None));
    out.push(b'{');
    for (at, (key, value, replacement)) in kept.chain(added).enumerate() {
        out.extend((at > 0).then_some(b','));
        serde_json::to_writer(&mut *out, &key.0)?;
        out.push(b':');
        match replacement {
            Some(new) if is_object(value) && is_object(new) => {
                changed |= merge(value.as_bytes(), new, depth + 1, out)?;
            }
            Some(new) if !same_value(value, new) => {
                changed = true;
                out.extend_from_slice(new.as_bytes());
            }
            _ => out.extend_from_slice(value.as_bytes()),
        }
    }
    out.push(b'}');
    Ok(changed)
}

fn same_value(a: &str, b: &str) -> bool {
    // Whole numbers past 64 bits would be compared as floats, and so taken for their neighbours.
    let has_long_number =
        |json: &str| json.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 18);
    let read = |json| serde_json::from_str::<Value>(json).ok();
    a == b || (!has_long_number(a) && read(a).is_some_and(|a| Some(a) == read(b)))
}
