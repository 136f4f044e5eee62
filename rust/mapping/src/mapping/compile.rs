//! Builds a [`Mapping`] from its canonical definition, and checks what spans several fields.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Dynamic, METADATA, Mapping, Object, Property, is_reserved};
use crate::definition::{Definition, children, type_of};
use crate::document::DynamicRules;
use crate::json::as_flag;
use crate::paths::{below, join};
use crate::settings::Settings;
use crate::{Error, Field, Result, SourceFilter};

const MAX_COPIES: usize = 100;

/// An alias whose target may not have been compiled yet.
struct Alias<'a> {
    object: usize,
    name: &'a str,
    target: &'a str,
}

impl Mapping {
    pub(super) fn compile(definition: Definition, settings: Arc<Settings>) -> Result<Self> {
        let mut mapping = Self {
            definition: Definition::new(),
            settings,
            fields: Vec::new(),
            objects: Vec::new(),
            by_name: Default::default(),
            dynamic: DynamicRules::new(&definition)?,
            kept_source: kept_source(definition.get("_source"))?,
            routing_required: routing_required(definition.get("_routing"))?,
        };
        for (name, kind) in METADATA {
            mapping.add_field(
                name,
                &Definition::from_iter([("type".into(), json!(kind))]),
                None,
            )?;
        }
        let mut aliases = Vec::new();
        mapping.add_object("", &definition, None, &mut aliases)?;
        aliases.into_iter().try_for_each(|alias| mapping.add_alias(alias))?;
        mapping.link_copies()?;
        let nested = mapping.objects.iter().filter(|object| object.nested).count();
        mapping.settings.nested_fields.check(nested, "nested fields")?;
        mapping.definition = definition;
        Ok(mapping)
    }

    fn name(&mut self, path: &str, property: Property) -> Result<Property> {
        self.by_name.insert(path.to_owned(), property);
        let count = self.by_name.len().saturating_sub(METADATA.len());
        self.settings.total_fields.check(count, "fields")?;
        Ok(property)
    }

    fn add_object<'a>(
        &mut self,
        path: &str,
        definition: &'a Definition,
        parent: Option<usize>,
        aliases: &mut Vec<Alias<'a>>,
    ) -> Result<Property> {
        let (at, parent) = (self.objects.len(), parent.map(|at| &self.objects[at]));
        let flag =
            |key: &str, default| definition.get(key).and_then(Value::as_bool).unwrap_or(default);
        let nested = type_of(definition) == "nested";
        let nested_path =
            if nested { Some(path.into()) } else { parent.and_then(|it| it.nested_path.clone()) };
        self.objects.push(Object {
            path: path.into(),
            properties: Default::default(),
            dynamic: match definition.get("dynamic").and_then(Value::as_str) {
                Some("true") => Dynamic::Add,
                Some("false") => Dynamic::Skip,
                Some(_) => Dynamic::Refuse,
                None => parent.map_or(Dynamic::Add, |parent| parent.dynamic),
            },
            enabled: flag("enabled", true),
            nested,
            include_in_parent: flag("include_in_parent", false),
            include_in_root: flag("include_in_root", false),
            nested_path: nested_path.clone(),
        });
        for (name, child) in children(definition, "properties") {
            let path = join(path, name);
            if is_reserved(&path) {
                return Err(Error::Mapping(format!(
                    "[{path}] is the name of metadata: give the field another"
                )));
            }
            self.settings
                .field_name_length
                .check(name.chars().count(), "characters in a field's name")?;
            let property = match type_of(child) {
                "object" | "nested" => {
                    self.settings.depth.check(path.split('.').count() + 1, "levels of objects")?;
                    let property = self.add_object(&path, child, Some(at), aliases)?;
                    self.name(&path, property)?
                }
                "alias" => {
                    aliases.push(Alias {
                        object: at,
                        name,
                        target: child["path"].as_str().unwrap_or_default(),
                    });
                    continue;
                }
                _ => Property::Field(self.add_field(&path, child, nested_path.clone())?),
            };
            self.objects[at].properties.insert(name.as_str().into(), property);
        }
        Ok(Property::Object(at as u32))
    }

    fn add_field(
        &mut self,
        path: &str,
        definition: &Definition,
        nested_path: Option<Arc<str>>,
    ) -> Result<u32> {
        let at = self.fields.len();
        self.fields.push(Field::new(path, definition, nested_path.clone(), &self.settings)?);
        self.name(path, Property::Field(at as u32))?;
        for (name, child) in children(definition, "fields") {
            let multi_field = self.add_field(&join(path, name), child, nested_path.clone())?;
            self.fields[at].multi_fields.push(multi_field);
        }
        Ok(at as u32)
    }

    fn add_alias(&mut self, Alias { object, name, target }: Alias) -> Result<()> {
        let path = join(&self.objects[object].path, name);
        match self.property(target) {
            Some(Property::Field(at))
                if self.fields[at as usize].nested_path == self.objects[object].nested_path =>
            {
                let property = self.name(&path, Property::Alias(at))?;
                self.objects[object].properties.insert(name.into(), property);
                Ok(())
            }
            _ => Err(Error::Mapping(format!(
                "the alias [{path}] points to [{target}], which must be a field of values in the same nested object"
            ))),
        }
    }

    /// Checks each `copy_to`, and tells every field where in a source its values come from.
    fn link_copies(&mut self) -> Result<()> {
        for from in 0..self.fields.len() {
            let (name, scope) =
                (self.fields[from].name.clone(), self.fields[from].nested_path.clone());
            if self.fields[from].copy_to.len() > MAX_COPIES {
                return Err(Error::Argument(format!(
                    "[copy_to] of [{name}] takes {MAX_COPIES} fields at most"
                )));
            }
            for target in self.fields[from].copy_to.clone() {
                let in_scope = self.nested_parent(&target).is_none_or(|outer| {
                    scope
                        .as_deref()
                        .is_some_and(|scope| scope == outer || below(scope, outer).is_some())
                });
                let in_field =
                    target.match_indices('.').any(|(end, _)| self.field(&target[..end]).is_some());
                match self
                    .property(&target)
                    .filter(|_| in_scope && !in_field && !is_reserved(&target))
                {
                    Some(Property::Field(to)) => {
                        self.fields[to as usize].source_paths.push(name.clone())
                    }
                    None if in_scope && !in_field && !is_reserved(&target) => {}
                    _ => {
                        return Err(Error::Argument(format!(
                            "[{name}] cannot be copied to [{target}], which must be a plain field \
                             in the same nested object or one around it"
                        )));
                    }
                }
            }
        }
        // A multi-field comes after its parent.
        for parent in 0..self.fields.len() {
            for child in self.fields[parent].multi_fields.clone() {
                self.fields[child as usize].source_paths = self.fields[parent].source_paths.clone();
            }
        }
        Ok(())
    }
}

fn kept_source(option: Option<&Value>) -> Result<SourceFilter> {
    let mut option = option.and_then(Value::as_object).cloned().unwrap_or_default();
    match option.shift_remove("enabled").as_ref().map(as_flag) {
        Some(None) => Err(Error::Mapping("[_source.enabled] must be true or false".into())),
        Some(Some(false)) => SourceFilter::from_json(&false.into()),
        _ => SourceFilter::from_json(&option.into()),
    }
}

fn routing_required(option: Option<&Value>) -> Result<bool> {
    let mut members = option.and_then(Value::as_object).into_iter().flatten();
    members.try_fold(false, |_, (key, value)| {
        (as_flag(value).filter(|_| key == "required"))
            .ok_or_else(|| Error::Mapping("[_routing] takes only [required], true or false".into()))
    })
}
