//! `text`: strings that an analyzer turns into tokens.
//!
//! A value is stored as its terms, with frequencies, positions and norms unless the mapping turns
//! those off. With `fielddata`, the terms also have a column.

use std::cmp::Ordering;

use serde_json::Value;

use super::family::{Converted, Family, TermFamily};
use super::{Properties, Storage, TermMatch, ValueKind};
use crate::definition::{Definition, Parameter, Syntax, flag};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result};

const DEFAULT_POSITION_GAP: u32 = 100;

const TERM_VECTORS: &[&str] = &[
    "no",
    "yes",
    "with_positions",
    "with_offsets",
    "with_positions_offsets",
    "with_positions_payloads",
    "with_positions_offsets_payloads",
];

pub(super) struct Text;

impl Family<'static> for Text {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: true,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Tokens
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::String
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Some(match name {
            "index" | "norms" => Parameter::fixed(Syntax::ON),
            "store" | "fielddata" | "index_phrases" => Parameter::fixed(Syntax::OFF),
            "analyzer" => Parameter::fixed(Syntax::Text(Some("default"))),
            "search_analyzer" | "search_quote_analyzer" => Parameter::updatable(Syntax::NAME),
            "similarity" => Parameter::fixed(Syntax::NAME),
            "index_options" => {
                Parameter::fixed(Syntax::OneOf(&["positions", "docs", "freqs", "offsets"]))
            }
            "position_increment_gap" => Parameter::fixed(Syntax::Count(None)),
            "index_prefixes" => Parameter::fixed(Syntax::Object),
            "term_vector" => Parameter::fixed(Syntax::OneOf(TERM_VECTORS)),
            "eager_global_ordinals" => Parameter::updatable(Syntax::OFF),
            _ => return None,
        })
    }

    fn configure(
        &self,
        field: &mut Field,
        definition: &Definition,
        settings: &Settings,
    ) -> Result<()> {
        let options = definition.get("index_options").and_then(Value::as_str);
        field.freqs = options != Some("docs");
        field.positions = matches!(options, None | Some("positions" | "offsets"));
        field.norms = flag(definition, "norms", true);
        field.doc_values = flag(definition, "fielddata", false);
        choose_analyzers(field, definition, settings).map_err(|cause| field.invalid(&cause))
    }

    #[inline]
    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        field.check_analysis(value.text()).map(|()| Converted::Text(value.text().into()))
    }
}

/// A family whose terms are the UTF-8 that users see.
pub(super) trait Utf8Terms {}

impl Utf8Terms for Text {}

impl<T: Utf8Terms> TermFamily for T {
    fn show(&self, term: &[u8]) -> String {
        String::from_utf8_lossy(term).into()
    }

    fn parse(&self, text: &str) -> Option<Vec<u8>> {
        Some(text.into())
    }

    fn equal(&self, _: &Field, text: &str) -> Result<TermMatch, String> {
        Ok(TermMatch::Exact(Some(text.into())))
    }

    fn bound(&self, _: &Field, text: &str) -> Result<(Vec<u8>, Ordering), String> {
        Ok((text.into(), Ordering::Equal))
    }
}

fn choose_analyzers(
    field: &mut Field,
    definition: &Definition,
    settings: &Settings,
) -> Result<(), String> {
    let analyzers = &settings.analyzers;
    let [index, search, quote] =
        ["analyzer", "search_analyzer", "search_quote_analyzer"].map(|key| {
            let find = |name| {
                analyzers
                    .get(name)
                    .ok_or(format!("names the analyzer [{name}], which is not defined"))
            };
            definition.get(key).and_then(Value::as_str).map(find).transpose()
        });
    let index = index?;
    let search = search?.or_else(|| index.clone());
    let quote =
        quote?.or_else(|| search.clone()).or_else(|| analyzers.get("default_search_quoted"));
    let search = search.or_else(|| analyzers.get("default_search"));
    let index = index.or_else(|| analyzers.get("default"));
    let index = index.expect("the standard analyzer is built in");
    if index.is_search_only() {
        return Err("cannot index with an analyzer that has an updateable part: make that its [search_analyzer]".into());
    }
    let gap =
        definition.get("position_increment_gap").and_then(Value::as_u64).map(|gap| gap as u32);
    field.position_gap = gap.or(index.position_increment_gap()).unwrap_or(DEFAULT_POSITION_GAP);
    field.search_analyzer = search.or(Some(index.clone()));
    field.quote_analyzer = quote.or(field.search_analyzer.clone());
    field.analyzer = Some(index);
    Ok(())
}
