//! Changes a [`Mapping`] at a cost that follows the update, and not the mapping.
//!
//! The update is merged into an excerpt of the definition: the parts that it names. What that
//! changes is a patch, and only the patch is compiled.

use serde_json::Value;

use super::{Mapping, Object, Property};
use crate::definition::{
    Definition, apply_patches, canonical_root, children, difference, merge_root,
};
use crate::json::as_strings;
use crate::paths::join;
use crate::{Result, check_requested};

impl Mapping {
    /// This mapping with fields added or changed, unless the change conflicts with it.
    pub fn merge(&self, update: &Value) -> Result<Self> {
        self.patched(&self.patch_for(update)?)
    }

    /// What `update` would change, unless it conflicts with this mapping. The limits, and the rules
    /// that span several fields, are checked by [`Self::patched`].
    pub fn patch_for(&self, update: &Value) -> Result<Definition> {
        check_requested(update, Some(self))?;
        let update = canonical_root(update)?;
        let before = self.excerpt(self.root(), &update);
        let mut after = before.clone();
        merge_root(&mut after, update)?;
        Ok(difference(&before, &after))
    }

    /// This mapping with a patch that [`Self::patch_for`] made for the same definition.
    pub fn patched(&self, patch: &Definition) -> Result<Self> {
        if self.affects_other_fields(self.root(), patch) {
            let whole = apply_patches(self.definition(), [patch.clone()]);
            return Self::compile(&whole, self.settings.clone());
        }
        let mut mapping = self.clone();
        mapping.extend(patch)?;
        Ok(mapping)
    }

    /// The canonical definition.
    pub fn to_json(&self) -> Value {
        self.definition().into()
    }

    pub(crate) fn meta(&self) -> Option<&Value> {
        self.root().parameters.get("_meta")
    }

    fn definition(&self) -> Definition {
        apply_patches(self.unsorted_definition(self.root()), [])
    }

    fn unsorted_definition(&self, object: &Object) -> Definition {
        let properties = object.properties.iter().map(|(name, property)| {
            let definition = match *property {
                Property::Object(at) => self.unsorted_definition(self.object_at(at)),
                Property::Field(_) | Property::Alias(_) => self.leaf_definition(object, name),
            };
            (name.to_string(), definition.into())
        });
        let mut definition = Definition::clone(&object.parameters);
        if !object.properties.is_empty() {
            definition.insert("properties".into(), Definition::from_iter(properties).into());
        }
        definition
    }

    /// The type of `object`, and those of its parameters and properties that `update` names.
    fn excerpt(&self, object: &Object, update: &Definition) -> Definition {
        let parameters = object.parameters.iter();
        let mut excerpt: Definition = parameters
            .filter(|(key, _)| *key == "type" || update.contains_key(*key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        let properties = children(update, "properties").filter_map(|(name, update)| {
            let definition = match *object.properties.get(name.as_str())? {
                Property::Object(at) => self.excerpt(self.object_at(at), update),
                Property::Field(_) | Property::Alias(_) => self.leaf_definition(object, name),
            };
            Some((name.clone(), definition.into()))
        });
        excerpt.insert("properties".into(), Definition::from_iter(properties).into());
        excerpt
    }

    fn leaf_definition(&self, object: &Object, name: &str) -> Definition {
        let text = &self.by_name[join(&object.path, name).as_str()].definition;
        serde_json::from_str(text).expect("the mapping wrote this JSON")
    }

    /// Whether `patch` changes a parameter of an object, which its properties may inherit, or the
    /// targets of a field that is there already. No document asks for either.
    fn affects_other_fields(&self, object: &Object, patch: &Definition) -> bool {
        patch.keys().any(|key| key != "properties")
            || children(patch, "properties").any(|(name, change)| {
                match object.properties.get(name.as_str()) {
                    Some(&Property::Object(at)) => {
                        self.affects_other_fields(self.object_at(at), change)
                    }
                    Some(&Property::Field(at)) => {
                        let targets = change.get("copy_to").and_then(as_strings);
                        self.field_at(at).copy_to != targets.unwrap_or_default()
                    }
                    Some(Property::Alias(_)) | None => false,
                }
            })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const PATHS: [&str; 9] = ["a", "b", "c", "d", "a.a", "a.b", "b.a", "a.b.c", "c.raw"];

    fn property() -> impl Strategy<Value = Value> {
        let plain = select(vec![
            json!({"type": "long", "guessed": true}),
            json!({"type": "long", "guessed": ["negative"]}),
            json!({"type": "double", "guessed": true}),
            json!({"type": "unsigned_long", "guessed": true}),
            json!({"type": "double"}),
            json!({"type": "date", "guessed": true, "format": "yyyy/MM/dd"}),
            json!({"type": "date", "guessed": true}),
            json!({"type": "text"}),
            json!({"type": "text", "fields": {"raw": {"type": "keyword", "guessed": true}}}),
            json!({"type": "text", "fields": {"all": {"type": "wildcard"}}}),
            json!({"type": "object"}),
            json!({"type": "nested"}),
            json!({"dynamic": "strict"}),
            json!({"enabled": false}),
        ]);
        prop_oneof![
            5 => plain,
            1 => select(&PATHS[..]).prop_map(|path| json!({"type": "alias", "path": path})),
            2 => select(&PATHS[..]).prop_map(|path| json!({"type": "text", "copy_to": path})),
        ]
    }

    fn update() -> impl Strategy<Value = Value> {
        let properties = prop::collection::vec((select(&PATHS[..]), property()), 1..3);
        prop_oneof![
            9 => properties.prop_map(|list| json!({"properties": Value::from_iter(list)})),
            1 => select(vec![json!({"dynamic": false}), json!({"_meta": {"properties": 1}})]),
        ]
    }

    /// All that was compiled, by name.
    fn describe(mapping: &Mapping) -> String {
        let fields = mapping.fields_matching("*").into_iter().map(|(name, field)| {
            let inner = field.multi_fields.iter().map(|at| &mapping.field_at(*at).name);
            let lists = (Vec::from_iter(inner), Vec::from_iter(field.source_paths()));
            let own = (&field.name, field.kind.name(), field.number_guess, field.digests);
            format!("{:?}\n", (name, own, &field.nested_path, &field.copy_to, lists))
        });
        let objects = mapping.objects.iter().map(|object| {
            let flags = (object.dynamic as u8, object.enabled, object.properties.size());
            format!("{:?}\n", (&object.path, &object.nested_path, flags))
        });
        let mut lines: Vec<_> = fields.chain(objects).collect();
        lines.sort();
        format!("{}{:?} {}", lines.concat(), mapping.widened(), mapping.to_json())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), ..Default::default() })]

        #[test]
        fn patching_equals_merging_and_compiling_the_whole(
            updates in prop::collection::vec(update(), 1..25),
        ) {
            let limits = json!({"total_fields": {"limit": 9}, "nested_fields": {"limit": 2}});
            let mut mapping = Mapping::new(&json!({}), &json!({"mapping": limits})).unwrap();
            let (mut whole, mut patches) = (Definition::new(), Vec::new());
            for update in updates {
                let (before, mut merged) = (describe(&mapping), whole.clone());
                let slow = canonical_root(&update)
                    .and_then(|update| merge_root(&mut merged, update))
                    .and_then(|()| Mapping::compile(&merged, mapping.settings.clone()));
                let fast = mapping.merge(&update);
                prop_assert_eq!(describe(&mapping), before);
                prop_assert_eq!(fast.as_ref().ok().map(describe), slow.as_ref().ok().map(describe));
                if let Ok(fast) = fast {
                    let patch = mapping.patch_for(&update).unwrap();
                    prop_assert_eq!(patch.is_empty(), merged == whole);
                    prop_assert_eq!(fast.definition(), merged.clone());
                    patches.extend([patch.clone(), patch]);
                    (mapping, whole) = (fast, merged);
                }
            }
            prop_assert_eq!(apply_patches(Definition::new(), patches), whole);
        }
    }

    #[test]
    fn a_change_shares_the_fields_that_it_does_not_touch() {
        let guessed = |n| (format!("o.f{n}"), json!({"type": "long", "guessed": true}));
        let fields = json!({"properties": Value::from_iter((0..100).map(guessed))});
        let before = Mapping::new(&fields, &json!({})).unwrap();
        let update = json!({"properties": {
            "o.new": {"type": "text", "copy_to": "all"},
            "o.f7": {"type": "double", "guessed": true},
        }});
        let after = before.merge(&update).unwrap();
        let copied: Vec<_> = (before.fields_matching("*").into_iter())
            .filter(|(name, field)| !std::ptr::eq(*field, after.field(name).unwrap()))
            .map(|(name, _)| name)
            .collect();
        assert_eq!(copied, ["o.f7"]);
    }
}
