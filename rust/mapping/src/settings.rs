//! The index settings that bear on mappings.

use foldhash::HashMap;
use serde_json::Value;
use shoal_analysis::Analyzers;

use crate::json::as_number;
use crate::{Error, Result, Similarity, values_at};

pub(crate) struct Settings {
    pub analyzers: Analyzers,
    similarities: HashMap<String, Similarity>,
    pub ignore_malformed: bool,
    pub coerce: bool,
    pub ignore_above: usize,
    pub total_fields: Limit,
    pub depth: Limit,
    pub nested_fields: Limit,
    pub nested_objects: Limit,
    pub field_name_length: Limit,
}

pub(crate) struct Limit {
    name: &'static str,
    pub most: usize,
}

impl Limit {
    /// `what` is the plural of the thing counted.
    pub fn check(&self, count: usize, what: &str) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        let (most, name) = (self.most, self.name);
        Err(Error::Argument(format!(
            "more than {most} {what}: the setting [index.{name}] is the limit"
        )))
    }
}

impl Settings {
    pub fn from_json(settings: &Value) -> Result<Self> {
        let limit =
            |name, default| Ok::<_, Error>(Limit { name, most: read(settings, name, default)? });
        let defined = settings.get("similarity").and_then(Value::as_object).into_iter().flatten();
        let similarities =
            defined.map(|(name, it)| Ok((name.clone(), Similarity::from_json(name, it)?)));
        Ok(Self {
            analyzers: Analyzers::from_settings(settings)?,
            similarities: similarities.collect::<Result<_>>()?,
            ignore_malformed: read(settings, "mapping.ignore_malformed", false)?,
            coerce: read(settings, "mapping.coerce", true)?,
            ignore_above: read(settings, "mapping.ignore_above", usize::MAX)?,
            total_fields: limit("mapping.total_fields.limit", 1000)?,
            depth: limit("mapping.depth.limit", 20)?,
            nested_fields: limit("mapping.nested_fields.limit", 50)?,
            nested_objects: limit("mapping.nested_objects.limit", 10_000)?,
            field_name_length: limit("mapping.field_name_length.limit", usize::MAX)?,
        })
    }

    pub fn similarity(&self, name: &str) -> Option<Similarity> {
        self.similarities.get(name).copied().or_else(|| Similarity::built_in(name))
    }
}

fn read<T: std::str::FromStr>(settings: &Value, name: &str, default: T) -> Result<T> {
    let Some(value) = values_at(settings, name).pop().filter(|value| !value.is_null()) else {
        return Ok(default);
    };
    as_number(value)
        .ok_or_else(|| Error::Argument(format!("the setting [index.{name}] cannot be {value}")))
}
