//! `terms`, with a list or a roaring bitmap, and `ids`.

use base64::Engine;
use roaring::{RoaringBitmap, RoaringTreemap};
use serde_json::Value;
use shoal_base::{Options, one_or_many, scalar_text};

use crate::{Error, IdsQuery, Parser, Query, Result};

/// A few bytes of bitmap can stand for billions of values, each of which takes 8 bytes here.
const MAX_BITMAP_VALUES: u64 = 1 << 25;

pub(super) fn terms(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    options.skip(&["boost", "_name"]);
    let packed = options.choice("value_type", &[("default", false), ("bitmap", true)])?;
    let (field, values) = options.field()?;
    let bitmap = match (values, packed.unwrap_or(false)) {
        (Value::Object(object), _) => {
            if !object.contains_key("bitmap") {
                return Err(Error::Malformed(format!(
                    "[terms] on [{field}] takes a list or a [bitmap]; a lookup in another document is not supported"
                )));
            }
            let mut options = Options::new("terms", values)?;
            let bytes = decode(field, options.required("bitmap")?)?;
            options.finish()?;
            RoaringTreemap::deserialize_from(&bytes[..])
        }
        (values, true) => {
            let [text] = one_or_many(values) else {
                return Err(not_a_bitmap(field, "give exactly one"));
            };
            let bitmap = RoaringBitmap::deserialize_from(&decode(field, text)?[..]);
            bitmap.map(|bitmap| RoaringTreemap::from_bitmaps([(0, bitmap)]))
        }
        (Value::Array(values), false) => return listed(parser, field, values),
        _ => return Err(Error::Malformed(format!("[terms] on [{field}] takes a list of values"))),
    };
    let bitmap = bitmap.map_err(|error| not_a_bitmap(field, error))?;
    parser.bitmap_values += bitmap.len();
    if parser.bitmap_values > MAX_BITMAP_VALUES {
        return Err(Error::Argument(format!(
            "with that for [{field}] the bitmaps have {} values, and the limit is {MAX_BITMAP_VALUES}",
            parser.bitmap_values
        )));
    }
    parser.on_field(field, |parser, target| parser.integers(target, &bitmap))
}

fn decode(field: &str, text: &Value) -> Result<Vec<u8>> {
    let text = text.as_str().ok_or_else(|| not_a_bitmap(field, "it is not a string"))?;
    base64::engine::general_purpose::STANDARD
        .decode(text)
        .map_err(|error| not_a_bitmap(field, error))
}

fn not_a_bitmap(field: &str, cause: impl std::fmt::Display) -> Error {
    Error::Argument(format!(
        "[terms] on [{field}] needs a portable roaring bitmap in base64: {cause}"
    ))
}

fn listed(parser: &mut Parser, field: &str, values: &[Value]) -> Result<Query> {
    if values.iter().any(|value| value.is_null() || value.is_array() || value.is_object()) {
        return Err(Error::Malformed(format!(
            "[terms] on [{field}] takes only strings, numbers and booleans"
        )));
    }
    let limit = parser.context.settings.max_terms_count;
    if values.len() > limit {
        return Err(Error::Refused(format!(
            "[terms] on [{field}] has {} values, and [index.max_terms_count] allows {limit}",
            values.len()
        )));
    }
    parser.on_field(field, |parser, target| parser.terms(target, values))
}

pub(super) fn ids(_: &mut Parser, options: &mut Options) -> Result<Query> {
    let values = options.get("values").map_or(&[][..], one_or_many);
    let ids = values.iter().map(|id| scalar_text(id).map(Into::into));
    let ids = ids.collect::<Option<_>>();
    ids.map(|ids| Query::Ids(IdsQuery { ids }))
        .ok_or_else(|| Error::Malformed("[values] of [ids] takes a list of strings".into()))
}
