//! `docvalue_fields`: values as the columns hold them, so sorted and normalised.

use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};
use shoal_base::{DateFormat, cancel};
use shoal_mapping::{Field, IGNORED, ValueKind, decode_i64};
use shoal_query::Context;
use shoal_search::{Error, Result};

use super::Row;
use super::options::FieldAndFormat;

pub(super) fn add(
    wanted: &[FieldAndFormat],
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
            cancel::check();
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
    let Some(encoding) = field.kind.encoding() else {
        let terms = column
            .values(row.doc)
            .inspect(|_| cancel::check())
            .map(|ordinal| reader.value(ordinal));
        let mut terms = terms.collect::<shoal_index::Result<Vec<_>>>()?;
        // The ordinals of long values are not in the order of the values.
        terms.sort_unstable();
        return Ok(terms.iter().map(|term| field.kind.term_text(term).into()).collect());
    };
    let show = |code| match (format, field.kind.value_kind()) {
        (Some(format), ValueKind::Date(_)) => {
            format.format(decode_i64(code), &TimeZone::UTC).into()
        }
        _ => field.kind.to_json(reader.encoding(encoding).convert(code, encoding)),
    };
    Ok(column.values(row.doc).inspect(|_| cancel::check()).map(show).collect())
}
