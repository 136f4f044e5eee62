//! Builds analyzers from the definitions in an index's settings.

use std::sync::Arc;

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use crate::analyzer::{Analyzer, Named};
use crate::budget::MAX_FILTERS;
use crate::char_filter::CharFilter;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::options::Options;
use crate::pattern::MAX_REGEXES;
use crate::tokenizer::Tokenizer;
use crate::{built_in, char_filter, filter, tokenizer};

/// What new indices record as `version.analysis`. It goes up whenever the same settings would give
/// other terms, and the old behaviour stays for the indices that name an older version.
const ANALYSIS_VERSION: usize = 1;

/// Each takes a copy of the Chinese dictionary.
const MAX_WORD_LISTS: usize = 16;

/// The index settings that bound how many tokens a text can turn into.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub ngram_diff: usize,
    pub shingle_diff: usize,
    pub token_count: usize,
}

/// The sections of `settings.analysis`, each a map from a name to its definition.
#[derive(Clone, Debug)]
pub struct Parts {
    pub limits: Limits,
    pub analyzers: Map<String, Value>,
    pub normalizers: Map<String, Value>,
    char_filters: Map<String, Value>,
    tokenizers: Map<String, Value>,
    filters: Map<String, Value>,
}

impl Parts {
    pub fn new(settings: &Value) -> Result<Self> {
        let mut index = Options::new("index settings".into(), settings)?;
        let mut versions = Options::new("setting [version]".into(), &settings["version"])?;
        let found = versions.number("analysis", 1, ANALYSIS_VERSION)?;
        if found > ANALYSIS_VERSION {
            return Err(Error::UnknownVersion { found, newest: ANALYSIS_VERSION });
        }
        let mut analyze = Options::new("setting [analyze]".into(), &settings["analyze"])?;
        let mut analysis = Options::new("setting [analysis]".into(), &settings["analysis"])?;
        let mut section = |key: &str| match analysis.value(key) {
            None => Ok(Map::new()),
            Some(Value::Object(definitions)) => Ok(definitions),
            Some(_) => Err(analysis.invalid(format!("[{key}] maps names to definitions"))),
        };
        let parts = Self {
            limits: Limits {
                ngram_diff: index.number("max_ngram_diff", 0, 1)?,
                shingle_diff: index.number("max_shingle_diff", 0, 3)?,
                token_count: analyze.number("max_token_count", 1, 10_000)?,
            },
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
    pub fn check_unused(&self) -> Result<()> {
        let unused = |section: &Map<String, Value>, role: &str| -> Vec<Value> {
            let is_used = |name: &Value| {
                (self.analyzers.values().map(|analyzer| &analyzer[role])).any(|used| {
                    used == name || used.as_array().is_some_and(|all| all.contains(name))
                })
            };
            section.keys().map(|name| json!(name)).filter(|name| !is_used(name)).collect()
        };
        for name in unused(&self.char_filters, "char_filter") {
            self.char_filter(&name)?;
        }
        for name in unused(&self.tokenizers, "tokenizer") {
            self.tokenizer(&name)?;
        }
        let before = Analyzer::new("", self.tokenizer(&json!({"type": "whitespace"}))?);
        for name in unused(&self.filters, "filter") {
            self.filter(&name, &before)?;
        }
        Ok(())
    }

    pub fn analyzer(&self, name: &str, definition: &Value) -> Result<Analyzer> {
        let mut options = Options::new(format!("analyzer [{name}]"), definition)?;
        options.refuse_files()?;
        let analyzer = match options.string("type")?.as_deref() {
            None | Some("custom") => {
                let tokenizer =
                    options.value("tokenizer").ok_or_else(|| options.missing("tokenizer"))?;
                let mut analyzer = self.chain(name, &tokenizer, &mut options)?;
                let gap = options.optional_number("position_increment_gap", 0)?;
                analyzer.position_increment_gap = gap.map(|gap| gap as u32);
                analyzer
            }
            Some(kind) => {
                let chain = built_in::chain(kind, &mut options)?;
                let mut chain = Options::new(format!("analyzer [{name}]"), &chain)?;
                let tokenizer = chain.value("tokenizer").unwrap_or_default();
                let analyzer =
                    self.chain(name, &tokenizer, &mut chain).map_err(|error| match error {
                        Error::Invalid { problem, .. } => options.invalid(problem),
                        other => other,
                    })?;
                Analyzer { built_in: true, ..analyzer }
            }
        };
        options.finish()?;
        Ok(analyzer)
    }

    pub fn normalizer(&self, name: &str, definition: &Value) -> Result<Analyzer> {
        let mut options = Options::new(format!("normalizer [{name}]"), definition)?;
        if let Some(kind) = options.string("type")?.filter(|kind| kind != "custom") {
            return Err(options.invalid(format!("[type] can only be [custom], not [{kind}]")));
        }
        let mut normalizer = self.chain(name, &json!({"type": "keyword"}), &mut options)?;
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
    pub fn chain(&self, name: &str, tokenizer: &Value, options: &mut Options) -> Result<Analyzer> {
        let mut analyzer = Analyzer::new(name, self.tokenizer(tokenizer)?);
        let [char_filters, filters] =
            ["char_filter", "filter"].map(|key| references(options.value(key)));
        if char_filters.len().max(filters.len()) > MAX_FILTERS {
            return Err(options
                .invalid(format!("[char_filter] and [filter] take {MAX_FILTERS} each at most")));
        }
        for reference in char_filters {
            analyzer.char_filters.push(self.char_filter(&reference)?);
        }
        analyzer.bound();
        for reference in filters {
            let filter = self.filter(&reference, &analyzer)?;
            analyzer.filters.push(filter);
            analyzer.bound();
        }
        if let ([], [only]) = (&analyzer.char_filters[..], &analyzer.filters[..])
            && only.part.is_plain_lowercase()
        {
            analyzer.plain = analyzer.tokenizer.part.as_standard();
        }
        Ok(analyzer)
    }

    fn char_filter(&self, reference: &Value) -> Result<Named<Arc<dyn CharFilter>>> {
        build("char_filter", &self.char_filters, reference, char_filter::build)
    }

    fn tokenizer(&self, reference: &Value) -> Result<Named<Arc<dyn Tokenizer>>> {
        build("tokenizer", &self.tokenizers, reference, |kind, options| {
            tokenizer::build(kind, options, self.limits)
        })
    }

    fn filter(&self, reference: &Value, before: &Analyzer) -> Result<Named<Filter>> {
        build("filter", &self.filters, reference, |kind, options| {
            // By its bare name this filter gives one letter, though `max_gram` defaults to two.
            if reference == "edge_ngram" && !self.filters.contains_key(kind) {
                *options = Options::new(kind.into(), &json!({"max_gram": 1}))?;
            }
            filter::build(kind, options, self.limits, before)
        })
    }
}

/// What `key` is set to, at any depth.
fn values_of<'a>(key: &str, definition: &'a Value, found: &mut HashSet<&'a Value>) {
    found.extend(definition.get(key));
    definition.as_object().into_iter().flatten().for_each(|(_, it)| values_of(key, it, found));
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
    make: impl FnOnce(&str, &mut Options) -> Result<Option<T>>,
) -> Result<Named<T>> {
    let (name, definition) = match reference.as_str() {
        Some(name) => (name.into(), defined.get(name).cloned().unwrap_or(json!({"type": name}))),
        None => {
            let kind = reference["type"].as_str().unwrap_or_default();
            (format!("__anonymous__{kind}"), reference.clone())
        }
    };
    let owner = format!("{role} [{}]", name.trim_start_matches("__anonymous__"));
    let mut options = Options::new(owner, &definition)?;
    options.refuse_files()?;
    let kind = options.string("type")?.ok_or_else(|| options.missing("type"))?;
    let part = make(&kind, &mut options)?.ok_or(Error::Unknown { role, name: kind })?;
    options.finish()?;
    Ok(Named::new(&name, part))
}
