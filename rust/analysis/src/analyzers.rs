//! The analyzers and normalizers of one index.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::parts::Parts;

/// Everything that an index's settings define, built and checked, and the built-in names.
#[derive(Clone, Debug)]
pub struct Analyzers {
    pub(crate) parts: Parts,
    analyzers: BTreeMap<String, Arc<Analyzer>>,
    normalizers: BTreeMap<String, Arc<Analyzer>>,
}

impl Analyzers {
    /// `settings` are an index's, as nested objects without the `index` level.
    pub fn from_settings(settings: &Value) -> Result<Self> {
        let parts = Parts::new(settings)?;
        let mut analyzers = BTreeMap::new();
        for (name, definition) in &parts.analyzers {
            analyzers.insert(name.clone(), Arc::new(parts.analyzer(name, definition)?));
        }
        let mut normalizers = BTreeMap::new();
        for (name, definition) in &parts.normalizers {
            normalizers.insert(name.clone(), Arc::new(parts.normalizer(name, definition)?));
        }
        parts.check_unused()?;
        Ok(Self { parts, analyzers, normalizers })
    }

    /// The index's own analyzer of that name, or else the built-in one. `default`,
    /// `default_search` and the like exist only if the index defines them.
    pub fn get(&self, name: &str) -> Option<Arc<Analyzer>> {
        self.analyzers.get(name).cloned().or_else(|| {
            let definition = serde_json::json!({ "type": name });
            self.parts.analyzer(name, &definition).ok().map(Arc::new)
        })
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
                .then(|| self.parts.normalizer(name, &definition))?
                .ok()
                .map(Arc::new)
        })
    }
}
