//! The index settings that bear on mappings.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;
use shoal_analysis::Analyzers;
use shoal_base::settings::Reader;

use crate::interner::Interner;
use crate::{Error, Result, Similarity};

static ANALYZERS: Interner<Analyzers> = Interner::new();

pub(crate) struct Settings {
    pub analyzers: Arc<Analyzers>,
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
    /// Refuses a `count` above the limit. `what` is the plural of the thing counted.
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
        Self::read(settings, false)
    }

    /// `new_analysis` says that a request has given the analysis settings.
    pub fn read(settings: &Value, new_analysis: bool) -> Result<Self> {
        let build =
            if new_analysis { Analyzers::from_new_settings } else { Analyzers::from_settings };
        let reader = Reader(settings);
        let most = |name| Ok::<_, Error>(reader.optional(name)?.unwrap_or(usize::MAX));
        let limit = |name| Ok::<_, Error>(Limit { name, most: most(name)? });
        let defined = settings.get("similarity").and_then(Value::as_object).into_iter().flatten();
        let similarities = defined
            .map(|(name, definition)| Ok((name.clone(), Similarity::from_json(name, definition)?)));
        Ok(Self {
            analyzers: ANALYZERS.get(Analyzers::identity(settings)?, || Ok(build(settings)?))?,
            similarities: similarities.collect::<Result<_>>()?,
            ignore_malformed: reader.get("mapping.ignore_malformed")?,
            coerce: reader.get("mapping.coerce")?,
            ignore_above: most("mapping.ignore_above")?,
            total_fields: limit("mapping.total_fields.limit")?,
            depth: limit("mapping.depth.limit")?,
            nested_fields: limit("mapping.nested_fields.limit")?,
            nested_objects: limit("mapping.nested_objects.limit")?,
            field_name_length: limit("mapping.field_name_length.limit")?,
        })
    }

    pub fn similarity(&self, name: &str) -> Option<Similarity> {
        self.similarities.get(name).copied().or_else(|| Similarity::built_in(name))
    }
}
