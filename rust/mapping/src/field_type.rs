//! The types that a field can have, and how their numbers are stored.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::{DateFormat, GeoPoint, decode_f64, decode_i64};

/// The first five are stored as terms, and the others as order-preserving `u64`: whole numbers,
/// booleans (0 or 1) and dates (milliseconds) by [`crate::encode_i64`], and every kind of float by
/// [`crate::encode_f64`], after rounding to its precision.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldType {
    Text,
    Keyword,
    Wildcard,
    /// Sixteen bytes. An IPv4 address is stored as the IPv6 address that it maps to.
    Ip,
    Binary,
    Long,
    Integer,
    Short,
    Byte,
    Double,
    Float,
    HalfFloat,
    ScaledFloat(f64),
    Boolean,
    Date(DateFormat),
    GeoPoint,
}

impl FieldType {
    /// Every type, with default parameters.
    pub(crate) fn all() -> [Self; 16] {
        use FieldType::*;
        let date = Date(DateFormat::default());
        [
            Text,
            Keyword,
            Wildcard,
            Ip,
            Binary,
            Long,
            Integer,
            Short,
            Byte,
            Double,
            Float,
            HalfFloat,
            ScaledFloat(1.0),
            Boolean,
            date,
            GeoPoint,
        ]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::all().into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Keyword => "keyword",
            Self::Wildcard => "wildcard",
            Self::Ip => "ip",
            Self::Binary => "binary",
            Self::Long => "long",
            Self::Integer => "integer",
            Self::Short => "short",
            Self::Byte => "byte",
            Self::Double => "double",
            Self::Float => "float",
            Self::HalfFloat => "half_float",
            Self::ScaledFloat(_) => "scaled_float",
            Self::Boolean => "boolean",
            Self::Date(_) => "date",
            Self::GeoPoint => "geo_point",
        }
    }

    /// Whether values are stored as numbers rather than terms: booleans, dates and points too.
    pub fn is_number(&self) -> bool {
        !matches!(self, Self::Text | Self::Keyword | Self::Wildcard | Self::Ip | Self::Binary)
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Double | Self::Float | Self::HalfFloat | Self::ScaledFloat(_))
    }

    /// The least and greatest value of the four integer types.
    pub fn integer_range(&self) -> Option<(i64, i64)> {
        let max = match self {
            Self::Long => i64::MAX,
            Self::Integer => i32::MAX.into(),
            Self::Short => i16::MAX.into(),
            Self::Byte => i8::MAX.into(),
            _ => return None,
        };
        Some((-max - 1, max))
    }

    /// `text` at this float type's precision, where too large a number is infinite.
    pub(crate) fn parse_float(&self, text: &str) -> Option<f64> {
        let value = match self {
            Self::Float => text.parse::<f32>().ok()?.into(),
            Self::HalfFloat => half::f16::from_f32(text.parse().ok()?).into(),
            Self::ScaledFloat(factor) => {
                (text.parse::<f64>().ok()? * factor + 0.5).floor() / factor
            }
            _ => text.parse().ok()?,
        };
        (!value.is_nan()).then_some(value)
    }

    #[inline]
    pub fn to_f64(&self, stored: u64) -> f64 {
        if self.is_float() { decode_f64(stored) } else { decode_i64(stored) as f64 }
    }

    /// A stored number as users see it: a date in its format, and a float in its fewest digits.
    pub fn to_json(&self, stored: u64) -> Value {
        match self {
            Self::Float | Self::HalfFloat => {
                json!((decode_f64(stored) as f32).to_string().parse::<f64>().ok())
            }
            Self::Double | Self::ScaledFloat(_) => json!(decode_f64(stored)),
            Self::Boolean => json!(decode_i64(stored) != 0),
            Self::Date(format) => json!(format.format(decode_i64(stored), &TimeZone::UTC)),
            Self::GeoPoint => GeoPoint::decode(stored).to_geo_json(),
            _ => json!(decode_i64(stored)),
        }
    }
}
