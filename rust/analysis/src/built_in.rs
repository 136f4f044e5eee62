//! The built-in analyzers, each spelled out as the custom chain that it equals.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::options::PartOptions;

#[rustfmt::skip]
pub const NAMES: [&str; 13] = [
    "standard", "simple", "whitespace", "keyword", "stop", "pattern", "english", "snowball", "cjk",
    "jieba", "jieba_search", "ik_smart", "ik_max_word",
];

/// Parts are defined in place, so that an index's own filter named `stop` cannot replace ours.
pub fn chain(kind: &str, options: &mut PartOptions) -> Result<Value> {
    let lowercase = json!({"type": "lowercase"});
    let standard = json!({"type": "standard"});
    let possessive = json!({"type": "stemmer", "language": "possessive_english"});
    let (tokenizer, mut filters) = match kind {
        "standard" => {
            let tokenizer = passing("standard", &["max_token_length"], options);
            (tokenizer, vec![lowercase, stop("_none_", options)])
        }
        "stop" => (json!({"type": "letter"}), vec![lowercase, stop("_english_", options)]),
        "pattern" => {
            let tokenizer = passing("pattern", &["pattern", "flags"], options);
            let lowercase = if options.flag("lowercase", true)? { lowercase } else { Value::Null };
            (tokenizer, vec![lowercase, stop("_none_", options)])
        }
        "english" => {
            let excluded = options.value("stem_exclusion");
            let marker = excluded.map(|words| json!({"type": "keyword_marker", "keywords": words}));
            let (stop, porter) = (stop("_english_", options), json!({"type": "porter_stem"}));
            (standard, vec![possessive, lowercase, stop, marker.into(), porter])
        }
        "snowball" => {
            let language = options.string("language")?.unwrap_or("English".into()).to_lowercase();
            let english = matches!(language.as_str(), "english" | "porter" | "lovins");
            let possessive = if english { possessive } else { Value::Null };
            let turkish = (language == "turkish").then_some("turkish");
            let lowercase = json!({"type": "lowercase", "language": turkish});
            let stop = match language.as_str() {
                "english" | "dutch" | "french" | "german" => {
                    stop(&format!("_{language}_"), options)
                }
                _ => stop("_none_", options),
            };
            let stemmer = json!({"type": "snowball", "language": language});
            (standard, vec![possessive, lowercase, stop, stemmer])
        }
        "cjk" => {
            let (width, bigram) = (json!({"type": "cjk_width"}), json!({"type": "cjk_bigram"}));
            (standard, vec![width, lowercase, bigram, stop("_cjk_", options)])
        }
        "jieba" | "jieba_search" | "ik_smart" | "ik_max_word" => {
            let tokenizer = passing(kind, &["user_words", "hmm", "updateable"], options);
            (tokenizer, vec![stop("_none_", options)])
        }
        "simple" => (json!({"type": "letter"}), vec![lowercase]),
        "whitespace" | "keyword" => (json!({"type": kind}), vec![]),
        _ => return Err(Error::Unknown { role: "analyzer", name: kind.into() }),
    };
    filters.retain(|filter| !filter.is_null());
    Ok(json!({"tokenizer": tokenizer, "filter": filters}))
}

/// The filter for the analyzer's `stopwords`, or null if there are none.
fn stop(default: &str, options: &mut PartOptions) -> Value {
    let words = options.value("stopwords").unwrap_or(default.into());
    if words == "_none_" { Value::Null } else { json!({"type": "stop", "stopwords": words}) }
}

/// A part of type `kind` that takes over the analyzer's options `keys`.
fn passing(kind: &str, keys: &[&str], options: &mut PartOptions) -> Value {
    let mut definition = json!({"type": kind});
    for key in keys {
        definition[key] = options.value(key).unwrap_or_default();
    }
    definition
}
