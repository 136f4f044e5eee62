//! Mappings as JSON: one canonical spelling, and the rules for changing them.
//!
//! In the canonical form dotted names are objects, properties are sorted, flags are booleans and
//! parameters at their default are left out, so that two definitions can be compared as values.

mod canonical;
mod merge;
mod parameters;
mod patch;

pub(crate) use canonical::canonical_root;
pub(crate) use merge::merge_root;
pub(crate) use parameters::{Parameter, Syntax};
pub use patch::apply_patches;
pub(crate) use patch::difference;

pub type Definition = serde_json::Map<String, serde_json::Value>;

/// The `type` of a definition, which an object may leave out.
pub(crate) fn type_of(definition: &Definition) -> &str {
    definition.get("type").and_then(|kind| kind.as_str()).unwrap_or("object")
}

/// Whether a definition is that of an object, nested or not.
pub(crate) fn is_object(definition: &Definition) -> bool {
    matches!(type_of(definition), "object" | "nested")
}

/// A boolean parameter of a canonical definition.
pub(crate) fn flag(definition: &Definition, key: &str, default: bool) -> bool {
    definition.get(key).and_then(|value| value.as_bool()).unwrap_or(default)
}

/// The definitions under `properties` or `fields`.
pub(crate) fn children<'a>(
    definition: &'a Definition,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Definition)> {
    let members = definition.get(key).and_then(|members| members.as_object()).into_iter().flatten();
    members.filter_map(|(name, child)| Some((name, child.as_object()?)))
}
