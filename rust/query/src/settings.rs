//! The index settings that bear on queries.

use serde_json::Value;

use crate::dsl::options::{one_or_many, scalar_text};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Settings {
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
        Self {
            default_fields: vec!["*".into()],
            max_terms_count: 65_536,
            max_regex_length: 1000,
            lenient_query_string: false,
            cache_filters: true,
            max_analyzed_offset: 1_000_000,
        }
    }
}

impl Settings {
    /// Reads an index's nested settings, without the `index` level.
    pub fn from_json(settings: &Value) -> Result<Self> {
        let mut read = Self::default();
        if let Some(fields) = find(settings, "query.default_field") {
            read.default_fields =
                one_or_many(fields).iter().filter_map(scalar_text).map(Into::into).collect();
        }
        set(&mut read.max_terms_count, settings, "max_terms_count")?;
        set(&mut read.max_regex_length, settings, "max_regex_length")?;
        set(&mut read.lenient_query_string, settings, "query_string.lenient")?;
        set(&mut read.cache_filters, settings, "queries.cache.enabled")?;
        set(&mut read.max_analyzed_offset, settings, "highlight.max_analyzed_offset")?;
        Ok(read)
    }
}

fn find<'a>(settings: &'a Value, name: &str) -> Option<&'a Value> {
    name.split('.').try_fold(settings, |level, key| level.get(key)).filter(|value| !value.is_null())
}

fn set<T: std::str::FromStr>(setting: &mut T, settings: &Value, name: &str) -> Result<()> {
    if let Some(value) = find(settings, name) {
        *setting = scalar_text(value).and_then(|text| text.parse().ok()).ok_or_else(|| {
            Error::Argument(format!("the setting [index.{name}] cannot be {value}"))
        })?;
    }
    Ok(())
}
