//! `keyword` and `wildcard`: strings that are kept whole.
//!
//! A value is stored as one term, after the normalizer, and a column holds the terms' ordinals. A
//! guessed `keyword` stores a long value as its [`crate::digest`]. A `wildcard` has no limit on
//! length, and a second field of n-grams that narrows down the values that a pattern must try.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::family::{Converted, Family};
use super::text::Utf8Terms;
use super::{Properties, Storage, ValueKind};
use crate::definition::{Definition, Parameter, Syntax, flag};
use crate::guess::GUESSED;
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result, digest};

const MAX_KEYWORD_BYTES: usize = 32_766;

pub(super) struct Keyword;

impl Utf8Terms for Keyword {}

impl Family<'static> for Keyword {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: true,
        has_digests: true,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Terms
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::String
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Some(match name {
            "index" | "doc_values" => Parameter::fixed(Syntax::ON),
            "store" | "norms" => Parameter::fixed(Syntax::OFF),
            "similarity" => Parameter::fixed(Syntax::NAME),
            "index_options" => Parameter::fixed(Syntax::OneOf(&["docs", "freqs"])),
            "eager_global_ordinals" | "split_queries_on_whitespace" => {
                Parameter::updatable(Syntax::OFF)
            }
            GUESSED => Parameter::updatable(Syntax::Guessed),
            _ => return shared_parameter(name),
        })
    }

    fn configure(
        &self,
        field: &mut Field,
        definition: &Definition,
        settings: &Settings,
    ) -> Result<()> {
        field.freqs = definition.get("index_options").is_some_and(|options| options == "freqs");
        field.norms = flag(definition, "norms", false);
        // A digest's value is read back from the source, so it must be indexed as it is written.
        let changes_values = ["normalizer", "null_value"].map(|key| definition.contains_key(key));
        field.digests = field.guessed && !changes_values.contains(&true);
        choose_normalizer(field, definition, settings).map_err(|cause| field.invalid(&cause))
    }

    #[inline]
    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        match convert_string(field, value.text())? {
            Converted::Text(term)
                if term.len() > MAX_KEYWORD_BYTES && !field.guessed && field.is_kept() =>
            {
                Err(format!(
                    "the value has {} bytes, and a keyword at most {MAX_KEYWORD_BYTES}: \
                     set ignore_above, or map the field as text or wildcard",
                    term.len()
                ))
            }
            converted => Ok(converted),
        }
    }
}

pub(super) struct Wildcard;

impl Utf8Terms for Wildcard {}

impl Family<'static> for Wildcard {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Terms
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::String
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        shared_parameter(name)
    }

    fn configure(
        &self,
        field: &mut Field,
        definition: &Definition,
        settings: &Settings,
    ) -> Result<()> {
        // No field's name has an empty part, so this name is free.
        field.grams = Some(format!("{}..grams", field.name).into());
        choose_normalizer(field, definition, settings).map_err(|cause| field.invalid(&cause))
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        convert_string(field, value.text())
    }
}

fn shared_parameter(name: &str) -> Option<Parameter> {
    Some(match name {
        "ignore_above" => Parameter::updatable(Syntax::Count(None)),
        "normalizer" => Parameter::fixed(Syntax::NAME),
        "null_value" => Parameter::fixed(Syntax::Any),
        _ => return None,
    })
}

#[inline]
fn convert_string<'a>(field: &Field, text: &'a str) -> Result<Converted<'a>, String> {
    if digest::is_longer(text, field.ignore_above) {
        return Ok(Converted::TooLong);
    }
    field.check_analysis(text)?;
    Ok(Converted::Text(match &field.normalizer {
        Some(normalizer) => normalizer.normalize(text).into(),
        None => Cow::Borrowed(text),
    }))
}

fn choose_normalizer(
    field: &mut Field,
    definition: &Definition,
    settings: &Settings,
) -> Result<(), String> {
    let analyzers = &settings.analyzers;
    if let Some(name) = definition.get("normalizer").and_then(Value::as_str) {
        let normalizer = analyzers.normalizer(name);
        field.normalizer =
            Some(normalizer.ok_or(format!("names the normalizer [{name}], which is not defined"))?);
    }
    field.analyzer = field.normalizer.clone().or_else(|| analyzers.get("keyword"));
    field.quote_analyzer = field.analyzer.clone();
    field.search_analyzer =
        match (definition.contains_key("split_queries_on_whitespace"), &field.normalizer) {
            (false, _) => field.analyzer.clone(),
            (true, None) => analyzers.get("whitespace"),
            (true, Some(normalizer)) => Some(Arc::new(normalizer.by_words())),
        };
    Ok(())
}
