//! Patches: what a merge changes in a canonical definition.
//!
//! A patch has the shape of a definition. For a new object, and for a field or an alias, it holds
//! the whole definition. For an object that is there already it holds only the parameters and the
//! properties that change. Applying one needs no settings, and applying it twice changes no more.
//!
//! ```text
//! before  {"properties": {"a": {"dynamic": "true", "properties": {"n": {"type": "long"}}}}}
//! update  {"properties": {"a.n": {"type": "long"}, "a.x": {"type": "ip"}}}
//! patch   {"properties": {"a": {"properties": {"x": {"type": "ip"}}}}}
//! ```

use serde_json::{Value, json};

use super::merge::normalize;
use super::{Definition, children, is_object, type_of};

/// The patch from one definition of an object to a later one. It is empty if they are the same.
pub(crate) fn difference(before: &Definition, after: &Definition) -> Definition {
    let mut patch = Definition::new();
    for (key, value) in after {
        if key == "properties" {
            let changed: Definition = children(after, key)
                .filter_map(|(name, child)| {
                    let old = before.get(key).and_then(|old| old.get(name)?.as_object());
                    let change = match old {
                        Some(old) if old == child => return None,
                        Some(old) if is_object(old) => {
                            Some(difference(old, child)).filter(|patch| !patch.is_empty())?
                        }
                        _ => child.clone(),
                    };
                    Some((name.clone(), change.into()))
                })
                .collect();
            patch.extend((!changed.is_empty()).then(|| (key.clone(), changed.into())));
        } else if key != "type" && before.get(key) != Some(value) {
            patch.insert(key.clone(), value.clone());
        }
    }
    patch
}

/// A canonical definition with these patches applied in order.
pub fn apply_patches(
    mut definition: Definition,
    patches: impl IntoIterator<Item = Definition>,
) -> Definition {
    for patch in patches {
        overlay(&mut definition, patch);
    }
    normalize_objects(&mut definition, "");
    definition
}

fn overlay(object: &mut Definition, patch: Definition) {
    for (key, value) in patch {
        match value {
            Value::Object(changed) if key == "properties" => {
                let properties = object.entry(key).or_insert_with(|| json!({}));
                for (name, change) in changed {
                    match (&mut properties[name], change) {
                        (Value::Object(old), Value::Object(change)) if is_object(old) => {
                            overlay(old, change)
                        }
                        (place, change) => *place = change,
                    }
                }
            }
            value => drop(object.insert(key, value)),
        }
    }
}

fn normalize_objects(object: &mut Definition, kind: &str) {
    normalize(object, kind);
    let properties = object.get_mut("properties").and_then(Value::as_object_mut);
    let children = properties.into_iter().flat_map(|properties| properties.values_mut());
    for child in children.filter_map(Value::as_object_mut).filter(|child| is_object(child)) {
        let kind = type_of(child).to_owned();
        normalize_objects(child, &kind);
    }
}
