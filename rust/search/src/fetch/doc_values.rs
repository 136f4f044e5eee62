//! `docvalue_fields`: values as the columns hold them, so sorted and normalised.

use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};
use shoal_mapping::{DateFormat, Field, FieldType, GeoPoint, IGNORED, decode_i64};
use shoal_query::Context;

use super::Row;
use super::options::Wanted;
use crate::sort::show_term;
use crate::{Error, Result};

pub(super) fn add(
    wanted: &[Wanted],
    context: &Context,
    row: &Row,
    out: &mut Map<String, Value>,
) -> Result<()> {
    for wanted in wanted {
        if let Some(value) = metadata(&wanted.pattern, context, row)? {
            out.insert(wanted.pattern.clone(), json!([value]));
            continue;
        }
        for (name, field) in context.mapping.fields_matching(&wanted.pattern) {
            if !field.doc_values {
                return Err(Error::illegal_argument(format!(
                    "[docvalue_fields] cannot show the {} field [{name}], which has no doc values: \
                     ask for it in [fields]",
                    field.kind.name()
                )));
            }
            let values = values(field, wanted.date_format(field)?.as_ref(), row)?;
            if !values.is_empty()
                && let Value::Array(all) = out.entry(name).or_insert_with(|| json!([]))
            {
                all.extend(values);
            }
        }
    }
    Ok(())
}

/// The value of a field that every document has, such as `_seq_no`, if `name` is one.
pub(super) fn metadata(name: &str, context: &Context, row: &Row) -> Result<Option<Value>> {
    let segment = row.reader.segment();
    Ok(match name {
        "_index" => Some(context.index.into()),
        "_id" => Some(segment.doc_id(row.root)?.into()),
        "_routing" => segment.routing(row.root)?.map(Value::from),
        "_version" => Some(segment.version(row.root)?.into()),
        "_seq_no" => Some(segment.seq_no(row.root)?.into()),
        _ => None,
    })
}

pub(super) fn ignored(context: &Context, row: &Row) -> Result<Vec<String>> {
    // Few segments have the field, and they are quicker to ask than the mapping.
    let kept = row.reader.segment().field(IGNORED).and_then(|_| context.mapping.field(IGNORED));
    let names = kept.map_or(Ok(Vec::new()), |field| values(field, None, row))?;
    Ok(names.iter().filter_map(Value::as_str).map(Into::into).collect())
}

fn values(field: &Field, format: Option<&DateFormat>, row: &Row) -> Result<Vec<Value>> {
    let Some(reader) = row.reader.segment().field(&field.name) else { return Ok(Vec::new()) };
    let Some(column) = reader.column()? else { return Ok(Vec::new()) };
    let show = |value| {
        Ok(match (&field.kind, reader.terms()) {
            (FieldType::Date(own), _) => {
                format.unwrap_or(own).format(decode_i64(value), &TimeZone::UTC).into()
            }
            (FieldType::GeoPoint, _) => {
                let GeoPoint { lat, lon } = GeoPoint::decode(value);
                json!({"type": "Point", "coordinates": [lon, lat]})
            }
            (kind, Some(terms)) if !kind.is_number() => show_term(Some(kind), &terms.term(value)?),
            (kind, _) => kind.to_json(value),
        })
    };
    column.values(row.doc).map(show).collect()
}
