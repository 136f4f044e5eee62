//! The index settings that bear on queries.

use serde_json::Value;
use shoal_base::settings::Reader;

use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The index's other names.
    pub aliases: Vec<String>,
    pub(crate) default_fields: Vec<String>,
    pub(crate) max_terms_count: usize,
    pub(crate) max_regex_length: usize,
    pub(crate) lenient_query_string: bool,
    /// Whether repeated filters may be cached.
    pub cache_filters: bool,
    /// The most characters of one field that are analysed to highlight it.
    pub max_analyzed_offset: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_json(&Value::Null).expect("the defaults are valid")
    }
}

impl Settings {
    /// Reads an index's nested settings, without the `index` level.
    pub fn from_json(settings: &Value) -> Result<Self> {
        let settings = Reader(settings);
        Ok(Self {
            aliases: Vec::new(),
            default_fields: settings.list("query.default_field"),
            max_terms_count: settings.get("max_terms_count")?,
            max_regex_length: settings.get("max_regex_length")?,
            lenient_query_string: settings.get("query_string.lenient")?,
            cache_filters: settings.get("queries.cache.enabled")?,
            max_analyzed_offset: settings.get("highlight.max_analyzed_offset")?,
        })
    }
}
