//! A compiled mapping: the tree of objects, and the fields by name.

mod compile;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;
use shoal_analysis::Analyzers;

use crate::definition::{Definition, canonical_root, merge_root};
use crate::document::DynamicRules;
use crate::settings::Settings;
use crate::{Field, IGNORED, NESTED_PATH, Result, SourceFilter, wildcard_match};

/// The metadata that can be searched like any field. They are the first fields of every mapping.
const METADATA: [(&str, &str); 6] = [
    (NESTED_PATH, "keyword"),
    (IGNORED, "keyword"),
    ("_routing", "keyword"),
    ("_seq_no", "long"),
    ("_version", "long"),
    ("_primary_term", "long"),
];
pub(crate) const NESTED_PATH_FIELD: u32 = 0;
pub(crate) const IGNORED_FIELD: u32 = 1;

/// Whether a name at the top of a document belongs to shoal.
pub(crate) fn is_reserved(name: &str) -> bool {
    name.starts_with('_')
        && (METADATA.iter().any(|(taken, _)| *taken == name)
            || matches!(
                name,
                "_id" | "_index" | "_source" | "_field_names" | "_nested_row" | "_deleted_at"
            ))
}

/// An index's fields. It never changes: [`Mapping::merge`] makes a new one.
pub struct Mapping {
    definition: Definition,
    pub(crate) settings: Arc<Settings>,
    fields: Vec<Field>,
    /// The root is the first.
    pub(crate) objects: Vec<Object>,
    by_name: BTreeMap<String, Property>,
    pub(crate) dynamic: DynamicRules,
    pub(crate) kept_source: SourceFilter,
    routing_required: bool,
}

/// What a name stands for, by its place among the fields or the objects.
#[derive(Clone, Copy)]
pub(crate) enum Property {
    Field(u32),
    Object(u32),
    Alias(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dynamic {
    Add,
    Skip,
    Refuse,
}

pub(crate) struct Object {
    pub path: Arc<str>,
    pub properties: HashMap<Box<str>, Property>,
    pub dynamic: Dynamic,
    pub enabled: bool,
    pub nested: bool,
    pub include_in_parent: bool,
    pub include_in_root: bool,
    /// The innermost nested object that it is, or lies in.
    pub nested_path: Option<Arc<str>>,
}

impl Mapping {
    /// `settings` are the index's, nested and without the `index` level.
    pub fn new(mappings: &Value, settings: &Value) -> Result<Self> {
        Self::compile(canonical_root(mappings)?, Arc::new(Settings::from_json(settings)?))
    }

    /// This mapping with fields added or changed, unless the change conflicts with it.
    pub fn merge(&self, update: &Value) -> Result<Self> {
        let mut definition = self.definition.clone();
        merge_root(&mut definition, canonical_root(update)?)?;
        Self::compile(definition, self.settings.clone())
    }

    pub fn to_json(&self) -> Value {
        self.definition.clone().into()
    }

    pub fn analyzers(&self) -> &Analyzers {
        &self.settings.analyzers
    }

    /// The field of that name, or the one that an alias of that name stands for.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.by_name.get(name).and_then(|property| self.resolve(*property))
    }

    /// Every field, metadata included. An [`crate::Entry`] names one by its place here.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The fields and aliases whose names fit a pattern, sorted. `*` never finds metadata.
    pub fn fields_matching(&self, pattern: &str) -> Vec<(&str, &Field)> {
        let start = pattern.split('*').next().unwrap_or_default();
        let fits =
            |name: &str| wildcard_match(pattern, name) && (name == pattern || !is_reserved(name));
        self.starting_with(start).filter(|(name, _)| fits(name)).collect()
    }

    /// The fields inside an object, at any depth.
    pub fn fields_under(&self, object: &str) -> Vec<&Field> {
        self.starting_with(&format!("{object}.")).map(|(_, field)| field).collect()
    }

    /// The paths of the objects, nested ones included, sorted.
    pub fn object_paths(&self) -> impl Iterator<Item = &str> {
        self.objects[1..].iter().map(|object| &*object.path)
    }

    pub fn is_object(&self, path: &str) -> bool {
        self.object(path).is_some()
    }

    pub fn is_nested(&self, path: &str) -> bool {
        self.object(path).is_some_and(|object| object.nested)
    }

    /// The innermost nested object around `path`, itself aside.
    pub fn nested_parent(&self, path: &str) -> Option<&str> {
        let outer = path.rmatch_indices('.').find_map(|(end, _)| self.object(&path[..end]));
        outer?.nested_path.as_deref()
    }

    pub fn source_enabled(&self) -> bool {
        !self.kept_source.is_disabled()
    }

    /// Whether the stored source has all the values of `field`.
    pub fn keeps_source_of(&self, field: &Field) -> bool {
        field.source_paths.iter().all(|path| self.kept_source.keeps(path))
    }

    pub fn routing_required(&self) -> bool {
        self.routing_required
    }

    pub(crate) fn property(&self, path: &str) -> Option<Property> {
        self.by_name.get(path).copied()
    }

    pub(crate) fn object(&self, path: &str) -> Option<&Object> {
        match self.by_name.get(path)? {
            Property::Object(at) => Some(&self.objects[*at as usize]),
            _ => None,
        }
    }

    fn resolve(&self, property: Property) -> Option<&Field> {
        match property {
            Property::Field(at) | Property::Alias(at) => Some(&self.fields[at as usize]),
            Property::Object(_) => None,
        }
    }

    fn starting_with(&self, start: &str) -> impl Iterator<Item = (&str, &Field)> {
        let names = self
            .by_name
            .range(start.to_owned()..)
            .take_while(move |(name, _)| name.starts_with(start));
        names.filter_map(|(name, property)| Some((name.as_str(), self.resolve(*property)?)))
    }
}
