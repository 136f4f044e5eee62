//! The parameters of each type: their shape, their default, and whether they may change.

use serde_json::{Value, json};

use crate::FieldType;
use crate::date::DEFAULT_FORMAT;
use crate::json::{as_flag, as_number, as_strings};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// With its default, unless a setting gives that.
    Flag(Option<bool>),
    Count(Option<u32>),
    Positive,
    Text(Option<&'static str>),
    /// The first is the default.
    OneOf(&'static [&'static str]),
    Dynamic,
    Names,
    Object,
    List,
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// It decides how documents are indexed.
    Never,
    Freely,
}

impl Shape {
    /// The canonical value, which is null for the default; or else what the value should be.
    pub fn canonical(self, value: &Value) -> Result<Value, String> {
        let (read, default, wanted) = match self {
            Self::Flag(default) => {
                (as_flag(value).map(Value::from), json!(default), "true or false")
            }
            Self::Count(default) => (
                as_number::<u32>(value).map(Value::from),
                json!(default),
                "a whole number, 0 or more",
            ),
            Self::Positive => {
                let number = as_number::<f64>(value).filter(|it| it.is_finite() && *it > 0.0);
                (number.map(Value::from), Value::Null, "a number above 0")
            }
            Self::Text(default) => (value.as_str().map(Value::from), json!(default), "a string"),
            Self::OneOf(choices) => {
                let chosen = value.as_str().filter(|text| choices.contains(text));
                let chosen = chosen.ok_or_else(|| format!("one of {}", choices.join(", ")))?;
                (Some(chosen.into()), choices[0].into(), "")
            }
            Self::Dynamic => {
                let text = as_flag(value).map(|flag| flag.to_string().into());
                (
                    text.or((value == "strict").then(|| value.clone())),
                    Value::Null,
                    "true, false or strict",
                )
            }
            Self::Names => {
                (as_strings(value).map(Value::from), json!([]), "a name or a list of names")
            }
            Self::Object => (value.is_object().then(|| value.clone()), Value::Null, "an object"),
            Self::List => (value.is_array().then(|| value.clone()), Value::Null, "a list"),
            Self::Any => (Some(value.clone()), Value::Null, ""),
        };
        Ok(Some(read.ok_or(wanted)?).filter(|read| *read != default).unwrap_or_default())
    }
}

const ON: Shape = Shape::Flag(Some(true));
const OFF: Shape = Shape::Flag(Some(false));
const NAME: Shape = Shape::Text(None);
const TERM_VECTORS: &[&str] = &[
    "no",
    "yes",
    "with_positions",
    "with_offsets",
    "with_positions_offsets",
    "with_positions_payloads",
    "with_positions_offsets_payloads",
];

/// A parameter of a field, other than `type` and `fields`.
pub(super) fn of_field(kind: &FieldType, name: &str) -> Option<(Shape, Change)> {
    use Change::*;
    use FieldType::*;
    let numeric = kind.is_float() || kind.integer_range().is_some();
    Some(match (name, kind) {
        ("meta", _) => (Shape::Object, Freely),
        ("copy_to", _) => (Shape::Names, Freely),
        ("ignore_above", Keyword | Wildcard) => (Shape::Count(None), Freely),
        ("normalizer", Keyword | Wildcard) => (NAME, Never),
        ("null_value", Text | Binary) => return None,
        ("null_value", _) => (Shape::Any, Never),
        (_, Wildcard) => return None,
        ("store", _) => (OFF, Never),
        ("doc_values", Binary) => (OFF, Never),
        (_, Binary) => return None,
        ("index", _) => (ON, Never),
        ("similarity", Text | Keyword) => (NAME, Never),
        ("eager_global_ordinals", Text | Keyword) => (OFF, Freely),
        ("analyzer", Text) => (Shape::Text(Some("default")), Never),
        ("search_analyzer" | "search_quote_analyzer", Text) => (NAME, Freely),
        ("norms", Text) => (ON, Never),
        ("index_options", Text) => {
            (Shape::OneOf(&["positions", "docs", "freqs", "offsets"]), Never)
        }
        ("position_increment_gap", Text) => (Shape::Count(None), Never),
        ("fielddata" | "index_phrases", Text) => (OFF, Never),
        ("index_prefixes", Text) => (Shape::Object, Never),
        ("term_vector", Text) => (Shape::OneOf(TERM_VECTORS), Never),
        (_, Text) => return None,
        ("doc_values", _) => (ON, Never),
        ("norms", Keyword) => (OFF, Never),
        ("index_options", Keyword) => (Shape::OneOf(&["docs", "freqs"]), Never),
        ("split_queries_on_whitespace", Keyword) => (OFF, Freely),
        (_, Keyword) => return None,
        ("ignore_malformed", _) => (Shape::Flag(None), Freely),
        ("coerce", _) if numeric => (Shape::Flag(None), Freely),
        ("scaling_factor", ScaledFloat(_)) => (Shape::Positive, Never),
        ("format", Date(_)) => (Shape::Text(Some(DEFAULT_FORMAT)), Never),
        ("locale", Date(_)) => (Shape::OneOf(&["ROOT", "ENGLISH", "en", "en_US", "en-US"]), Never),
        ("ignore_z_value", GeoPoint) => (ON, Freely),
        _ => return None,
    })
}

/// A parameter of an object, other than `type` and `properties`. The root's `kind` is empty.
///
/// An update that leaves one out keeps it, so none has a default to drop.
pub(super) fn of_object(kind: &str, name: &str) -> Option<(Shape, Change)> {
    Some(match (name, kind) {
        ("dynamic", _) => (Shape::Dynamic, Change::Freely),
        ("enabled", _) | ("include_in_parent" | "include_in_root", "nested") => {
            (Shape::Flag(None), Change::Never)
        }
        ("date_detection" | "numeric_detection", "") => (Shape::Flag(None), Change::Freely),
        ("dynamic_date_formats" | "dynamic_templates", "") => (Shape::List, Change::Freely),
        ("_meta", "") => (Shape::Object, Change::Freely),
        ("_source" | "_routing", "") => (Shape::Object, Change::Never),
        _ => return None,
    })
}
