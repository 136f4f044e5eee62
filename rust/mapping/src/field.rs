//! A field of values, with its parameters resolved against the index's settings.

use std::sync::Arc;

use serde_json::Value;
use shoal_analysis::Analyzer;

use crate::definition::{Definition, type_of};
use crate::json::{Scalar, as_strings};
use crate::settings::Settings;
use crate::{DateFormat, Error, FieldType, Result, Similarity};

const DEFAULT_POSITION_GAP: u32 = 100;

#[derive(Clone)]
pub struct Field {
    /// The full, dotted name, which is also its name in segments.
    pub name: Arc<str>,
    pub kind: FieldType,
    pub indexed: bool,
    /// Whether it has a column. A text field has one of its terms if `fielddata` is on.
    pub doc_values: bool,
    pub stored: bool,
    pub norms: bool,
    pub freqs: bool,
    pub positions: bool,
    pub similarity: Similarity,
    /// The positions left empty between the values of one document.
    pub position_gap: u32,
    /// These three are set on text, keyword and wildcard fields.
    pub analyzer: Option<Arc<Analyzer>>,
    pub search_analyzer: Option<Arc<Analyzer>>,
    pub quote_analyzer: Option<Arc<Analyzer>>,
    pub normalizer: Option<Arc<Analyzer>>,
    /// The field in segments that holds a wildcard field's n-grams.
    pub grams: Option<Arc<str>>,
    /// The innermost nested object around it.
    pub nested_path: Option<Arc<str>>,
    /// In UTF-16 units.
    pub ignore_above: usize,
    pub(crate) null_value: Option<Value>,
    pub(crate) ignore_malformed: bool,
    pub(crate) ignore_z_value: bool,
    pub(crate) coerce: bool,
    pub(crate) copy_to: Vec<String>,
    /// By their places in the mapping.
    pub(crate) multi_fields: Vec<u32>,
    /// Where in a source its values come from.
    pub(crate) source_paths: Vec<Arc<str>>,
}

impl Field {
    /// `definition` is canonical.
    pub(crate) fn new(
        name: &str,
        definition: &Definition,
        nested_path: Option<Arc<str>>,
        settings: &Settings,
    ) -> Result<Self> {
        let wrong = |cause: String| Error::Mapping(format!("the field [{name}] {cause}"));
        let text = |key: &str| definition.get(key).and_then(Value::as_str);
        let flag =
            |key: &str, default| definition.get(key).and_then(Value::as_bool).unwrap_or(default);
        let count = |key: &str| definition.get(key).and_then(Value::as_u64);

        let kind = match FieldType::named(type_of(definition)).expect("the definition is canonical")
        {
            FieldType::ScaledFloat(_) => FieldType::ScaledFloat(
                (definition.get("scaling_factor").and_then(Value::as_f64))
                    .ok_or_else(|| wrong("needs a [scaling_factor]".into()))?,
            ),
            FieldType::Date(default) => {
                FieldType::Date(text("format").map_or(Ok(default), DateFormat::new)?)
            }
            kind => kind,
        };
        let is_text = kind == FieldType::Text;
        let options = text("index_options").unwrap_or(if is_text { "positions" } else { "docs" });
        let similarity = match text("similarity") {
            Some(name) => (settings.similarity(name)).ok_or_else(|| {
                wrong(format!("names the similarity [{name}], which is not defined"))
            })?,
            None => settings.similarity("default").unwrap_or_default(),
        };
        let name: Arc<str> = name.into();
        let mut field = Self {
            indexed: flag("index", kind != FieldType::Binary),
            doc_values: flag(
                if is_text { "fielddata" } else { "doc_values" },
                !is_text && kind != FieldType::Binary,
            ),
            stored: flag("store", false),
            norms: flag("norms", is_text),
            freqs: options != "docs",
            positions: matches!(options, "positions" | "offsets"),
            similarity,
            position_gap: 0,
            analyzer: None,
            search_analyzer: None,
            quote_analyzer: None,
            normalizer: None,
            // No field's name has an empty part, so this one is free.
            grams: (kind == FieldType::Wildcard).then(|| format!("{name}..grams").into()),
            nested_path,
            ignore_above: count("ignore_above").map_or(settings.ignore_above, |most| most as usize),
            null_value: definition.get("null_value").cloned(),
            ignore_malformed: (kind.is_number() || kind == FieldType::Ip)
                && flag("ignore_malformed", settings.ignore_malformed),
            ignore_z_value: flag("ignore_z_value", true),
            coerce: flag("coerce", settings.coerce),
            copy_to: definition.get("copy_to").and_then(as_strings).unwrap_or_default(),
            multi_fields: Vec::new(),
            source_paths: vec![name.clone()],
            name,
            kind,
        };
        match field.kind {
            FieldType::Text => field.choose_analyzers(definition, settings),
            FieldType::Keyword | FieldType::Wildcard => {
                field.choose_normalizer(definition, settings)
            }
            _ => Ok(()),
        }
        .and_then(|()| field.check_null_value())
        .map_err(wrong)?;
        Ok(field)
    }

    /// Whether segments keep anything of it, besides a stored value.
    pub fn is_kept(&self) -> bool {
        self.indexed || self.doc_values
    }

    fn choose_analyzers(
        &mut self,
        definition: &Definition,
        settings: &Settings,
    ) -> std::result::Result<(), String> {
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
        self.position_gap = gap.or(index.position_increment_gap()).unwrap_or(DEFAULT_POSITION_GAP);
        self.search_analyzer = search.or(Some(index.clone()));
        self.quote_analyzer = quote.or(self.search_analyzer.clone());
        self.analyzer = Some(index);
        Ok(())
    }

    fn choose_normalizer(
        &mut self,
        definition: &Definition,
        settings: &Settings,
    ) -> std::result::Result<(), String> {
        let analyzers = &settings.analyzers;
        if let Some(name) = definition.get("normalizer").and_then(Value::as_str) {
            let normalizer = analyzers.normalizer(name);
            self.normalizer = Some(
                normalizer.ok_or(format!("names the normalizer [{name}], which is not defined"))?,
            );
        }
        self.analyzer = self.normalizer.clone().or_else(|| analyzers.get("keyword"));
        self.quote_analyzer = self.analyzer.clone();
        self.search_analyzer =
            match (definition.contains_key("split_queries_on_whitespace"), &self.normalizer) {
                (false, _) => self.analyzer.clone(),
                (true, None) => analyzers.get("whitespace"),
                (true, Some(normalizer)) => Some(Arc::new(normalizer.by_words())),
            };
        Ok(())
    }

    fn check_null_value(&self) -> std::result::Result<(), String> {
        let Some(value) = &self.null_value else { return Ok(()) };
        match Scalar::from_value(value) {
            _ if self.kind == FieldType::GeoPoint => self.convert_point(value).map(drop),
            Some(scalar) => self.convert(&scalar).map(drop),
            None => Err("it is not a single value".into()),
        }
        .map_err(|cause| format!("cannot hold its [null_value]: {cause}"))
    }
}
