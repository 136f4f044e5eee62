//! How keys and values are shown, and how those in a request are read.

use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_base::calendar::Zone;
use shoal_base::{DateFormat, Options, scalar_text};
use shoal_mapping::{decode_f64, format_big_integer, format_ip};

use crate::answer::Object;
use crate::decimal::Decimal;
use crate::error::refuse;
use crate::key::{Key, Kind};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Format {
    Raw,
    Boolean,
    Ip,
    BigInteger,
    Binary,
    Date(DatePattern, Zone),
    Decimal(Decimal),
}

/// A date format that is serialised as it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct DatePattern(pub DateFormat);

impl TryFrom<String> for DatePattern {
    type Error = Error;

    fn try_from(spec: String) -> Result<Self> {
        Ok(Self(DateFormat::new(&spec)?))
    }
}

impl From<DatePattern> for String {
    fn from(pattern: DatePattern) -> Self {
        pattern.0.spec().into()
    }
}

impl Format {
    pub fn date() -> Self {
        Self::date_as(DateFormat::default())
    }

    pub fn date_as(format: DateFormat) -> Self {
        Self::Date(DatePattern(format), Zone::utc())
    }

    /// The `format` of an aggregation that has no field.
    pub fn of_numbers(options: &mut Options) -> Result<Self> {
        Self::Raw.with(options.text("format")?.as_deref(), None, Kind::Double)
    }

    /// This format with a request's `format` and `time_zone`.
    pub fn with(self, pattern: Option<&str>, zone: Option<Zone>, kind: Kind) -> Result<Self> {
        Ok(match (self, pattern) {
            (Self::Date(own, own_zone), _) => {
                let pattern = pattern.map(DateFormat::new).transpose()?;
                Self::Date(pattern.map_or(own, DatePattern), zone.unwrap_or(own_zone))
            }
            _ if zone.is_some() => refuse!("[time_zone] applies only to dates"),
            (Self::Raw, Some(pattern)) if kind != Kind::Bytes => {
                Self::Decimal(Decimal::parse(pattern)?)
            }
            (_, Some(_)) => refuse!("[format] applies only to dates and numbers"),
            (own, None) => own,
        })
    }

    pub fn zone(&self) -> Zone {
        if let Self::Date(_, zone) = self { zone.clone() } else { Zone::utc() }
    }

    /// `text` as a whole number with all its digits, unless it may be a date.
    pub fn whole(&self, text: &str) -> Option<i128> {
        text.parse().ok().filter(|_| !matches!(self, Self::Date(..)))
    }

    /// Reads a number, or a string in this format. For dates that may be date math.
    pub fn read(&self, value: &Value, now: i64) -> Result<f64> {
        let text = scalar_text(value).unwrap_or_default();
        Ok(match (self, value.as_f64()) {
            (_, Some(number)) => number,
            (Self::Date(pattern, zone), _) => {
                pattern.0.parse_math(&text, now, &zone.rules, false)? as f64
            }
            (Self::Boolean, _) if text == "true" => 1.0,
            (Self::Boolean, _) if text == "false" => 0.0,
            _ => match text.parse::<f64>() {
                Ok(number) if !number.is_nan() => number,
                _ => refuse!("{value} is not a number"),
            },
        })
    }

    /// A number as text, unless it is to be shown only as it is.
    pub fn show(&self, value: f64) -> Option<String> {
        match self {
            Self::Boolean => Some((value != 0.0).to_string()),
            Self::Date(pattern, zone) => Some(pattern.0.format(value as i64, &zone.rules)),
            Self::Decimal(decimal) => Some(decimal.format(value)),
            _ => None,
        }
    }

    /// Adds `name`, and `name_as_string` if there is a format. NaN becomes null.
    pub fn put(&self, out: &mut Object, name: &str, value: f64) {
        out.insert(name.into(), value.into());
        if let Some(text) =
            Some(value).filter(|value| value.is_finite()).and_then(|value| self.show(value))
        {
            out.insert(format!("{name}_as_string"), text.into());
        }
    }

    /// A key as JSON: a number stays one.
    pub fn plain(&self, key: &Key) -> Value {
        match (key, self) {
            (Key::Long(value), _) => (*value).into(),
            (Key::Unsigned(value), _) => (*value).into(),
            (Key::Double(code), _) => decode_f64(*code).into(),
            (Key::Bytes(bytes), Self::Ip) => format_ip(bytes).into(),
            (Key::Bytes(term), Self::BigInteger) => format_big_integer(term).into(),
            (Key::Bytes(bytes), Self::Binary) => {
                base64::engine::general_purpose::STANDARD.encode(bytes).into()
            }
            (Key::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into(),
            (Key::Null | Key::Tuple(_), _) => Value::Null,
        }
    }

    /// A key as JSON: a number is formatted if there is a format.
    pub fn formatted(&self, key: &Key) -> Value {
        match (key.number(), self) {
            (Some(number), Self::Boolean) => (number != 0.0).into(),
            (number, _) => number
                .and_then(|number| self.show(number))
                .map_or_else(|| self.plain(key), Into::into),
        }
    }

    /// A bucket's `key`, with `key_as_string` if there is a format.
    pub fn key_fields(&self, key: &Key) -> Object {
        let mut fields = Object::new();
        if let Some(text) = key.number().and_then(|number| self.show(number)) {
            fields.insert("key_as_string".into(), text.into());
        }
        fields.insert("key".into(), self.plain(key));
        fields
    }
}
