//! How a field's term matches are scored.

use serde_json::Value;

use crate::json::{as_flag, as_number};
use crate::{Error, Result};

/// The scoring model of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Similarity {
    /// Okapi BM25: `k1` saturates repeats, and `b` weighs the field's length.
    Bm25 { k1: f32, b: f32 },
    /// Every match scores its boost.
    Boolean,
    /// TF/IDF.
    Classic,
}

impl Default for Similarity {
    fn default() -> Self {
        Self::Bm25 { k1: 1.2, b: 0.75 }
    }
}

impl Similarity {
    pub(crate) fn built_in(name: &str) -> Option<Self> {
        match name {
            "BM25" => Some(Self::default()),
            "boolean" => Some(Self::Boolean),
            "classic" => Some(Self::Classic),
            _ => None,
        }
    }

    /// Reads an entry of the setting `index.similarity`.
    pub(crate) fn from_json(name: &str, definition: &Value) -> Result<Self> {
        let wrong = |cause: String| Error::Argument(format!("the similarity [{name}] {cause}"));
        if Self::built_in(name).is_some() {
            return Err(wrong("is built in: give yours another name".into()));
        }
        let kind = &definition["type"];
        let mut similarity = (kind.as_str().and_then(Self::built_in))
            .ok_or_else(|| wrong(format!("needs the type BM25, boolean or classic, not {kind}")))?;
        for (key, value) in definition.as_object().into_iter().flatten() {
            match (key.as_str(), &mut similarity, as_number::<f32>(value)) {
                ("type", ..) => {}
                ("discount_overlaps", ..) if as_flag(value) == Some(true) => {}
                ("k1", Self::Bm25 { k1, .. }, Some(given @ 0.0..=f32::MAX)) => *k1 = given,
                ("b", Self::Bm25 { b, .. }, Some(given @ 0.0..=1.0)) => *b = given,
                _ => return Err(wrong(format!("cannot have [{key}] set to {value}"))),
            }
        }
        Ok(similarity)
    }
}
