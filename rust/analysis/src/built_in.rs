//! The built-in analyzers, each spelled out as the custom chain that it equals.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::options::Options;

/// Parts are defined in place, so that an index's own filter named `stop` cannot replace ours.
pub fn chain(kind: &str, options: &mut Options) -> Result<Value> {
    let lowercase = json!({"type": "lowercase"});
    let (tokenizer, filters) = match kind {
        "standard" => (passing("standard", &["max_token_length"], options), vec![lowercase]),
        "simple" => (json!({"type": "letter"}), vec![lowercase]),
        "whitespace" | "keyword" => (json!({"type": kind}), vec![]),
        _ => return Err(Error::Unknown { role: "analyzer", name: kind.into() }),
    };
    Ok(json!({"tokenizer": tokenizer, "filter": filters}))
}

/// A part of type `kind` that takes over the analyzer's options `keys`.
fn passing(kind: &str, keys: &[&str], options: &mut Options) -> Value {
    let mut definition = json!({"type": kind});
    for key in keys {
        definition[key] = options.value(key).unwrap_or_default();
    }
    definition
}
