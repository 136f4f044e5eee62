//! Mappings as JSON: one canonical spelling, and the rules for changing them.
//!
//! In the canonical form dotted names are objects, properties are sorted, flags are booleans and
//! parameters at their default are left out, so that two definitions can be compared as values.

mod canonical;
mod merge;
mod parameters;

pub(crate) use canonical::canonical_root;
pub(crate) use merge::merge_root;

pub(crate) type Definition = serde_json::Map<String, serde_json::Value>;

/// The `type` of a definition, which an object may leave out.
pub(crate) fn type_of(definition: &Definition) -> &str {
    definition.get("type").and_then(|kind| kind.as_str()).unwrap_or("object")
}

/// The definitions under `properties` or `fields`.
pub(crate) fn children<'a>(
    definition: &'a Definition,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Definition)> {
    let members = definition.get(key).and_then(|it| it.as_object()).into_iter().flatten();
    members.filter_map(|(name, child)| Some((name, child.as_object()?)))
}
