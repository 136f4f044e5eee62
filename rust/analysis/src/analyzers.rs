//! The analyzers and normalizers of one index.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::analyzer::Analyzer;
use crate::built::Built;
use crate::built_in;
use crate::error::{Error, Result};
use crate::parts::Parts;
use crate::settings::Limits;

/// Everything that an index's settings define, built and checked, and the built-in names.
#[derive(Clone, Debug)]
pub struct Analyzers {
    pub(crate) parts: Parts,
    analyzers: BTreeMap<String, Arc<Analyzer>>,
    normalizers: BTreeMap<String, Arc<Analyzer>>,
    /// The built-in analyzers. Each is built on first use, and one name always gives the same one.
    built_in: Arc<[OnceLock<Arc<Analyzer>>; built_in::NAMES.len()]>,
}

impl Analyzers {
    /// `settings` are an index's, as nested objects without the `index` level.
    pub fn from_settings(settings: &Value) -> Result<Self> {
        Self::build(settings, &mut Built::default())
    }

    /// As [`Self::from_settings`], under the limits that stored settings are free of.
    pub fn from_new_settings(settings: &Value) -> Result<Self> {
        Self::build(settings, &mut Built::limited())
    }

    /// All that the analyzers of `settings` depend on, as text.
    pub fn identity(settings: &Value) -> Result<String> {
        let (version, analysis) = (&settings["version"]["analysis"], &settings["analysis"]);
        Ok(format!("{:?} {version} {analysis}", Limits::new(settings)?))
    }

    fn build(settings: &Value, built: &mut Built) -> Result<Self> {
        let parts = Parts::new(settings)?;
        let mut analyzers = BTreeMap::new();
        for (name, definition) in &parts.analyzers {
            analyzers.insert(name.clone(), Arc::new(parts.analyzer(name, definition, built)?));
        }
        let mut normalizers = BTreeMap::new();
        for (name, definition) in &parts.normalizers {
            normalizers.insert(name.clone(), Arc::new(parts.normalizer(name, definition, built)?));
        }
        parts.check_unused(built)?;
        Ok(Self { parts, analyzers, normalizers, built_in: Arc::default() })
    }

    /// The index's own analyzer of that name, or else the built-in one. `default` is then
    /// `standard`, and `default_search` exists only if the index defines it.
    pub fn get(&self, name: &str) -> Option<Arc<Analyzer>> {
        if let Some(own) = self.analyzers.get(name) {
            return Some(own.clone());
        }
        let name = if name == "default" { "standard" } else { name };
        let slot = &self.built_in[built_in::NAMES.iter().position(|&known| known == name)?];
        let build = || {
            self.parts.analyzer(name, &serde_json::json!({ "type": name }), &mut Built::default())
        };
        Some(slot.get_or_init(|| Arc::new(build().expect("default options are valid"))).clone())
    }

    /// As [`Self::get`], with an error that names what is missing.
    pub fn named(&self, name: &str) -> Result<Arc<Analyzer>> {
        self.get(name).ok_or_else(|| Error::Unknown { role: "analyzer", name: name.into() })
    }

    /// The index's own normalizer of that name, or else the built-in `lowercase`.
    pub fn normalizer(&self, name: &str) -> Option<Arc<Analyzer>> {
        self.normalizers.get(name).cloned().or_else(|| {
            let definition = serde_json::json!({"filter": [{"type": name}]});
            (name == "lowercase")
                .then(|| self.parts.normalizer(name, &definition, &mut Built::default()))?
                .ok()
                .map(Arc::new)
        })
    }
}
