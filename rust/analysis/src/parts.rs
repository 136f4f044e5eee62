//! Builds analyzers from the definitions in an index's settings.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use crate::analyzer::Analyzer;
use crate::budget::MAX_FILTERS;
use crate::built::{Built, once};
use crate::char_filter::CharFilter;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::named::Named;
use crate::options::PartOptions;
use crate::pattern::MAX_REGEXES;
use crate::settings::{ANALYSIS_VERSION, Limits};
use crate::tokenizer::Tokenizer;
use crate::{built_in, char_filter, filter, tokenizer};

/// The most different `user_words` lists in an index. Each takes a copy of the Chinese dictionary.
const MAX_WORD_LISTS: usize = 16;

/// The sections of `settings.analysis`, each a map from a name to its definition.
#[derive(Clone, Debug)]
pub struct Parts {
    pub limits: Limits,
    version: usize,
    pub analyzers: Map<String, Value>,
    pub normalizers: Map<String, Value>,
    char_filters: Map<String, Value>,
    tokenizers: Map<String, Value>,
    filters: Map<String, Value>,
}

impl Parts {
    pub fn new(settings: &Value) -> Result<Self> {
        // Settings that are not an object are refused here.
        PartOptions::new("index settings".into(), settings)?;
        let mut versions = PartOptions::new("setting [version]".into(), &settings["version"])?;
        let found = versions.number("analysis", 1, ANALYSIS_VERSION)?;
        if found > ANALYSIS_VERSION {
            return Err(Error::UnknownVersion { found, newest: ANALYSIS_VERSION });
        }
        let mut analysis = PartOptions::new("setting [analysis]".into(), &settings["analysis"])?;
        let mut section = |key: &str| match analysis.value(key) {
            None => Ok(Map::new()),
            Some(Value::Object(definitions)) => Ok(definitions),
            Some(_) => Err(analysis.invalid(format!("[{key}] maps names to definitions"))),
        };
        let parts = Self {
            limits: Limits::new(settings)?,
            version: found,
            analyzers: section("analyzer")?,
            normalizers: section("normalizer")?,
            char_filters: section("char_filter")?,
            tokenizers: section("tokenizer")?,
            filters: section("filter")?,
        };
        for (key, most) in [
            ("user_words", MAX_WORD_LISTS),
            ("pattern", MAX_REGEXES),
            ("keywords_pattern", MAX_REGEXES),
        ] {
            let mut given = HashSet::default();
            values_of(key, &settings["analysis"], &mut given);
            if given.len() > most {
                return Err(analysis.invalid(format!(
                    "an index takes {most} different values of [{key}] at most"
                )));
            }
        }
        analysis.finish()?;
        Ok(parts)
    }

    /// Builds the parts that no analyzer names, so that a mistake in one shows at once.
    pub fn check_unused(&self, built: &mut Built) -> Result<()> {
        let unused = |section: &Map<String, Value>, role: &str| -> Vec<Value> {
            let used: HashSet<_> = (self.analyzers.values().map(|analyzer| &analyzer[role]))
                .flat_map(|used| used.as_array().map_or(std::slice::from_ref(used), Vec::as_slice))
                .filter_map(Value::as_str)
                .collect();
            section
                .keys()
                .filter(|name| !used.contains(name.as_str()))
                .map(|name| json!(name))
                .collect()
        };
        for name in unused(&self.char_filters, "char_filter") {
            self.char_filter(&name, built)?;
        }
        for name in unused(&self.tokenizers, "tokenizer") {
            self.tokenizer(&name, built)?;
        }
        let before = Analyzer::new("", self.tokenizer(&json!({"type": "whitespace"}), built)?);
        for name in unused(&self.filters, "filter") {
            built.filter(&name, "", || self.filter(&name, &before))?;
        }
        Ok(())
    }

    pub fn analyzer(&self, name: &str, definition: &Value, built: &mut Built) -> Result<Analyzer> {
        let mut options = PartOptions::new(format!("analyzer [{name}]"), definition)?;
        options.refuse_files()?;
        let analyzer = match options.string("type")?.as_deref() {
            None | Some("custom") => {
                let tokenizer =
                    options.value("tokenizer").ok_or_else(|| options.missing("tokenizer"))?;
                let mut analyzer = self.chain(name, &tokenizer, &mut options, built)?;
                let gap = options.optional_number("position_increment_gap", 0)?;
                analyzer.position_increment_gap = gap.map(|gap| gap as u32);
                analyzer
            }
            Some(kind) => {
                let chain = built_in::chain(kind, &mut options)?;
                let mut chain = PartOptions::new(format!("analyzer [{name}]"), &chain)?;
                let tokenizer = chain.value("tokenizer").unwrap_or_default();
                let analyzer = self.chain(name, &tokenizer, &mut chain, built).map_err(
                    |error| match error {
                        Error::Invalid { problem, .. } => options.invalid(problem),
                        other => other,
                    },
                )?;
                Analyzer { built_in: true, ..analyzer }
            }
        };
        options.finish()?;
        Ok(analyzer)
    }

    pub fn normalizer(
        &self,
        name: &str,
        definition: &Value,
        built: &mut Built,
    ) -> Result<Analyzer> {
        let mut options = PartOptions::new(format!("normalizer [{name}]"), definition)?;
        if let Some(kind) = options.string("type")?.filter(|kind| kind != "custom") {
            return Err(options.invalid(format!("[type] can only be [custom], not [{kind}]")));
        }
        let mut normalizer = self.chain(name, &json!({"type": "keyword"}), &mut options, built)?;
        normalizer.tokenizer.name = "keyword".into();
        let char_filters = normalizer.char_filters.iter().map(|f| (&f.name, f.part.normalizes()));
        let filters = normalizer.filters.iter().map(|f| (&f.name, f.part.normalizes()));
        if let Some((name, _)) = char_filters.chain(filters).find(|(_, fits)| !fits) {
            return Err(options.invalid(format!("[{name}] does not work a character at a time")));
        }
        options.finish()?;
        Ok(normalizer)
    }

    /// Joins `tokenizer` with the `char_filter` and `filter` lists of `options`.
    pub fn chain(
        &self,
        name: &str,
        tokenizer: &Value,
        options: &mut PartOptions,
        built: &mut Built,
    ) -> Result<Analyzer> {
        let mut analyzer = Analyzer::new(name, self.tokenizer(tokenizer, built)?);
        let [char_filters, filters] =
            ["char_filter", "filter"].map(|key| references(options.value(key)));
        if char_filters.len().max(filters.len()) > MAX_FILTERS {
            return Err(options
                .invalid(format!("[char_filter] and [filter] take {MAX_FILTERS} each at most")));
        }
        let mut before = json!([tokenizer, char_filters]).to_string();
        for reference in char_filters {
            analyzer.char_filters.push(self.char_filter(&reference, built)?);
        }
        analyzer.set_limits();
        for reference in filters {
            let filter =
                built.filter(&reference, &before, || self.filter(&reference, &analyzer))?;
            if filter.part.applies_to_synonym_rules() {
                before += &reference.to_string();
            }
            analyzer.filters.push(filter);
            analyzer.set_limits();
        }
        if let ([], [only]) = (&analyzer.char_filters[..], &analyzer.filters[..])
            && only.part.is_plain_lowercase()
        {
            analyzer.plain = analyzer.tokenizer.part.as_standard();
        }
        Ok(analyzer)
    }

    fn char_filter(
        &self,
        reference: &Value,
        built: &mut Built,
    ) -> Result<Named<Arc<dyn CharFilter>>> {
        once(&mut built.char_filters, reference, || {
            build("char_filter", &self.char_filters, reference, self.version, char_filter::build)
        })
    }

    fn tokenizer(&self, reference: &Value, built: &mut Built) -> Result<Named<Arc<dyn Tokenizer>>> {
        once(&mut built.tokenizers, reference, || {
            build("tokenizer", &self.tokenizers, reference, self.version, |kind, options| {
                tokenizer::build(kind, options, self.limits)
            })
        })
    }

    fn filter(&self, reference: &Value, before: &Analyzer) -> Result<Named<Filter>> {
        // By its bare name this filter gives one letter, though `max_gram` defaults to two.
        let is_bare = reference == "edge_ngram" && !self.filters.contains_key("edge_ngram");
        let one_letter = is_bare.then(|| {
            Map::from_iter([("edge_ngram".into(), json!({"type": "edge_ngram", "max_gram": 1}))])
        });
        let defined = one_letter.as_ref().unwrap_or(&self.filters);
        let for_rules = LazyCell::new(|| before.for_synonym_rules());
        build("filter", defined, reference, self.version, |kind, options| {
            filter::build(kind, options, self.limits, &|text| for_rules.synonym_words(text))
        })
    }
}

/// What `key` is set to, at any depth.
fn values_of<'a>(key: &str, definition: &'a Value, found: &mut HashSet<&'a Value>) {
    found.extend(definition.get(key));
    definition
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(_, inner)| values_of(key, inner, found));
}

fn references(list: Option<Value>) -> Vec<Value> {
    match list {
        None => Vec::new(),
        Some(Value::Array(items)) => items,
        Some(Value::String(names)) => (names.split(',').map(str::trim))
            .filter(|name| !name.is_empty())
            .map(Value::from)
            .collect(),
        Some(one) => vec![one],
    }
}

/// Builds the part that `reference` stands for: a name in `defined`, the name of a type, or a
/// definition in place. `make` gives `None` for a type that it does not know.
fn build<T>(
    role: &'static str,
    defined: &Map<String, Value>,
    reference: &Value,
    version: usize,
    make: impl FnOnce(&str, &mut PartOptions) -> Result<Option<T>>,
) -> Result<Named<T>> {
    let (name, definition) = match reference.as_str() {
        Some(name) => (name.into(), defined.get(name).cloned().unwrap_or(json!({"type": name}))),
        None => {
            let kind = reference["type"].as_str().unwrap_or_default();
            (format!("__anonymous__{kind}"), reference.clone())
        }
    };
    let owner = format!("{role} [{}]", name.trim_start_matches("__anonymous__"));
    let mut options = PartOptions::new(owner, &definition)?;
    options.version = version;
    options.refuse_files()?;
    let kind = options.string("type")?.ok_or_else(|| options.missing("type"))?;
    let part = make(&kind, &mut options)?.ok_or(Error::Unknown { role, name: kind })?;
    options.finish()?;
    Ok(Named::new(&name, part))
}
