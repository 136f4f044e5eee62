//! Turning a document's values into what their field stores.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::error::preview;
use crate::json::Scalar;
use crate::numbers::Decimal;
use crate::{DateFormat, Field, FieldType, GeoPoint, decode_i64, encode_f64, encode_i64, paths};

const MAX_KEYWORD_BYTES: usize = 32_766;

pub(crate) enum Converted<'a> {
    Number(u64),
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
    /// An empty string where a number belongs, which counts as null.
    Blank,
    /// Longer than `ignore_above`.
    TooLong,
}

/// An address as its field stores it.
pub fn parse_ip(text: &str) -> Option<[u8; 16]> {
    Some(match text.parse().ok()? {
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
        IpAddr::V6(address) => address.octets(),
    })
}

/// The inverse of [`parse_ip`].
pub fn format_ip(stored: &[u8]) -> String {
    Ipv6Addr::from(<[u8; 16]>::try_from(stored).unwrap_or_default()).to_canonical().to_string()
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    if text.is_empty() { Some(false) } else { text.parse().ok() }
}

impl Field {
    /// The error says what is wrong with the value.
    pub(crate) fn convert<'a>(&self, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let text = value.text();
        let not = |wanted: &str| format!("[{}] is not {wanted}", preview(text));
        match &self.kind {
            FieldType::Text => self.check_analysis(text).map(|()| Converted::Text(text.into())),
            FieldType::Keyword | FieldType::Wildcard => self.convert_keyword(text),
            FieldType::Ip => parse_ip(text)
                .map(|ip| Converted::Bytes(ip.into()))
                .ok_or_else(|| not("an IP address")),
            FieldType::Binary => BASE64_STANDARD_NO_PAD
                .decode(text.trim_end_matches('='))
                .map(Converted::Bytes)
                .map_err(|_| not("base64")),
            FieldType::Boolean => parse_boolean(text)
                .map(|flag| Converted::Number(encode_i64(flag.into())))
                .ok_or_else(|| not("true or false")),
            FieldType::Date(format) => (format.parse(text, &TimeZone::UTC, false))
                .map(|millis| Converted::Number(encode_i64(millis)))
                .map_err(|error| error.to_string()),
            FieldType::GeoPoint if !matches!(value, Scalar::Text(_)) => Err(not("a point")),
            FieldType::GeoPoint => {
                self.convert_point(&text.into()).map(|it| Converted::Number(it.encode()))
            }
            _ if matches!(value, Scalar::Text(_)) && !self.coerce => {
                Err(format!("[{}] is in quotes, and coerce is off", preview(text)))
            }
            _ if text.is_empty() => Ok(Converted::Blank),
            _ => self.convert_number(text.trim()).map(Converted::Number).map_err(not),
        }
    }

    fn check_analysis(&self, text: &str) -> Result<(), String> {
        self.analyzer
            .as_ref()
            .map_or(Ok(()), |it| it.check(text).map_err(|error| error.to_string()))
    }

    fn convert_keyword<'a>(&self, text: &'a str) -> Result<Converted<'a>, String> {
        // A character takes at least as many bytes as UTF-16 units, which is what the limit counts.
        if text.len() > self.ignore_above && text.encode_utf16().count() > self.ignore_above {
            return Ok(Converted::TooLong);
        }
        self.check_analysis(text)?;
        let term: Cow<str> =
            self.normalizer.as_ref().map_or(text.into(), |it| it.normalize(text).into());
        if self.kind == FieldType::Keyword && term.len() > MAX_KEYWORD_BYTES && self.is_kept() {
            return Err(format!(
                "the value has {} bytes, and a keyword at most {MAX_KEYWORD_BYTES}: \
                 set ignore_above, or map the field as text or wildcard",
                term.len()
            ));
        }
        Ok(Converted::Text(term))
    }

    /// The error says what the text should have been.
    fn convert_number(&self, text: &str) -> Result<u64, &'static str> {
        let Some((min, max)) = self.kind.integer_range() else {
            let value = self.kind.parse_float(text).ok_or("a number")?;
            return value.is_finite().then(|| encode_f64(value)).ok_or("in the range of this type");
        };
        let number = Decimal::parse(text).ok_or("a number")?;
        if number.fraction != 0 && !self.coerce {
            return Err("a whole number, and coerce is off");
        }
        let whole = i64::try_from(number.whole).ok().filter(|whole| (min..=max).contains(whole));
        whole.map(encode_i64).ok_or("in the range of this type")
    }

    pub(crate) fn convert_point(&self, value: &Value) -> Result<GeoPoint, String> {
        let point = GeoPoint::from_json(value)?;
        if !self.ignore_z_value && GeoPoint::read(value, false).is_none() {
            return Err("the point has an altitude, and ignore_z_value is off".into());
        }
        Ok(point)
    }

    /// A converted value as users see it.
    pub(crate) fn display(&self, value: &Converted) -> Option<Value> {
        Some(match value {
            Converted::Number(stored) => self.kind.to_json(*stored),
            Converted::Text(text) => (**text).into(),
            Converted::Bytes(bytes) if self.kind == FieldType::Ip => format_ip(bytes).into(),
            Converted::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Converted::Blank | Converted::TooLong => return None,
        })
    }

    /// The values in a source that this field indexes: its own, or its parent's if it is a
    /// multi-field, and those copied to it. `source` is the object at the path `within`.
    pub fn source_values<'a>(&self, source: &'a Value, within: &str) -> Vec<&'a Value> {
        let is_point = |items: &[Value]| {
            self.kind == FieldType::GeoPoint && items.first().is_some_and(Value::is_number)
        };
        let mut found = Vec::new();
        for path in &self.source_paths {
            if let Some(path) =
                if within.is_empty() { Some(&**path) } else { paths::below(path, within) }
            {
                paths::collect(source, Some(path), &is_point, &mut found);
            }
        }
        found
    }

    /// One of [`Self::source_values`] as the `fields` option shows it, unless it was not indexed.
    pub fn format_source_value(&self, value: &Value, format: Option<&DateFormat>) -> Option<Value> {
        let value = if value.is_null() { self.null_value.as_ref()? } else { value };
        if self.kind == FieldType::GeoPoint {
            return self.convert_point(value).ok().map(GeoPoint::to_geo_json);
        }
        match (self.convert(&Scalar::from_value(value)?).ok()?, format) {
            (Converted::Blank, _) => self.format_source_value(&Value::Null, format),
            (Converted::Number(stored), Some(format))
                if matches!(self.kind, FieldType::Date(_)) =>
            {
                Some(format.format(decode_i64(stored), &TimeZone::UTC).into())
            }
            (converted, _) => self.display(&converted),
        }
    }
}
