//! `fields`: values from the source, as the mapping reads them.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use shoal_base::{DateFormat, cancel};
use shoal_mapping::{Field, Mapping, values_at, wildcard_match};
use shoal_query::Context;
use shoal_search::{Error, Result};

use super::options::FieldAndFormat;
use super::{Row, doc_values};

struct Found<'a> {
    name: &'a str,
    field: &'a Field,
    format: Option<DateFormat>,
    as_wkt: bool,
}

pub(super) fn add(
    wanted: &[FieldAndFormat],
    context: &Context,
    row: &Row,
    out: &mut Map<String, Value>,
) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    if !context.mapping.source_enabled() {
        return Err(Error::illegal_argument(format!(
            "[fields] reads the source, which the index [{}] does not keep",
            context.index
        )));
    }
    // Of two entries for one field the later counts.
    let mut found = BTreeMap::new();
    for wanted in wanted {
        cancel::check();
        if let Some(value) = doc_values::metadata(&wanted.pattern, context, row)? {
            out.insert(wanted.pattern.clone(), json!([value]));
            continue;
        }
        for (name, field) in context.mapping.fields_matching(&wanted.pattern) {
            let as_wkt = wanted.format.as_deref() == Some("wkt");
            found.insert(name, Found { name, field, format: wanted.date_format(field)?, as_wkt });
        }
        if wanted.include_unmapped {
            add_unmapped(&wanted.pattern, context.mapping, "", row.parsed(), out);
        }
    }
    let found: Vec<_> = found.into_values().collect();
    add_mapped(&found, context.mapping, "", row.parsed(), out);
    Ok(())
}

/// Adds the fields of `object`, which is the document or, at `prefix`, a nested object. Those of
/// the nested objects within it are kept together, in a list under their path.
fn add_mapped(
    found: &[Found],
    mapping: &Mapping,
    prefix: &str,
    object: &Value,
    out: &mut Map<String, Value>,
) {
    let mut nested = Vec::new();
    for Found { name, field, format, as_wkt } in found {
        cancel::check();
        let Some(name) = name.strip_prefix(prefix) else { continue };
        let levels =
            std::iter::successors(field.nested_path.as_deref(), |path| mapping.nested_parent(path));
        if let Some(path) = levels.take_while(|path| path.starts_with(prefix)).last() {
            nested.extend((!nested.contains(&path)).then_some(path));
            continue;
        }
        let values = field.source_values(object, prefix.trim_end_matches('.')).into_iter();
        let values = values.inspect(|_| cancel::check());
        let values = values.filter_map(|value| field.format_source_value(value, format.as_ref()));
        let values: Vec<_> =
            values.map(|value| if *as_wkt { well_known_text(&value) } else { value }).collect();
        if !values.is_empty() {
            out.insert(name.into(), values.into());
        }
    }
    for path in nested {
        let (name, inner_prefix) = (&path[prefix.len()..], format!("{path}."));
        let objects = values_at(object, name).into_iter().filter_map(|object| {
            let mut fields = Map::new();
            add_mapped(found, mapping, &inner_prefix, object, &mut fields);
            (!fields.is_empty()).then_some(Value::Object(fields))
        });
        let objects: Vec<_> = objects.collect();
        if !objects.is_empty() {
            out.insert(name.into(), objects.into());
        }
    }
}

fn well_known_text(point: &Value) -> Value {
    format!("POINT ({} {})", point["coordinates"][0], point["coordinates"][1]).into()
}

fn add_unmapped(
    pattern: &str,
    mapping: &Mapping,
    path: &str,
    value: &Value,
    out: &mut Map<String, Value>,
) {
    cancel::check();
    match value {
        Value::Null => {}
        _ if mapping.field(path).is_some() => {}
        Value::Array(values) => {
            values.iter().for_each(|value| add_unmapped(pattern, mapping, path, value, out))
        }
        Value::Object(entries) => {
            for (key, value) in entries {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                add_unmapped(pattern, mapping, &path, value, out);
            }
        }
        _ => {
            if wildcard_match(pattern, path)
                && let Value::Array(all) = out.entry(path).or_insert_with(|| json!([]))
            {
                all.push(value.clone());
            }
        }
    }
}
