//! `date`: instants, written in the field's `format` and stored as milliseconds since the epoch.

use std::ops::RangeInclusive;

use jiff::tz::TimeZone;
use serde_json::Value;
use shoal_base::{DEFAULT_DATE_FORMAT, DateFormat};

use super::family::{Converted, Family, NumberFamily};
use super::{Properties, Storage, ValueKind};
use crate::bounds::{QueryValue, Side};
use crate::definition::{Definition, Parameter, Syntax};
use crate::document::ANY_GUESSED_DATE;
use crate::guess::GUESSED;
use crate::json::Scalar;
use crate::numbers::is_spelled_whole;
use crate::settings::Settings;
use crate::{Encoding, Field, FieldType, Result, decode_i64, encode_i64};

/// The lengths of 20250314 and of epoch seconds. As milliseconds, both would fall in early 1970.
const AMBIGUOUS_DIGITS: RangeInclusive<usize> = 8..=10;

pub(super) struct Date<'t>(pub &'t DateFormat);

impl<'t> Family<'t> for Date<'t> {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Numbers(Encoding::Signed)
    }

    fn value_kind(&self) -> ValueKind<'t> {
        ValueKind::Date(self.0)
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Some(match name {
            "format" => Parameter::fixed(Syntax::Text(Some(DEFAULT_DATE_FORMAT))),
            "locale" => {
                Parameter::fixed(Syntax::OneOf(&["ROOT", "ENGLISH", "en", "en_US", "en-US"]))
            }
            GUESSED => Parameter::updatable(Syntax::Guessed),
            _ => return Parameter::of_parsed_value(name),
        })
    }

    fn configure(&self, field: &mut Field, definition: &Definition, _: &Settings) -> Result<()> {
        if let Some(format) = definition.get("format").and_then(Value::as_str) {
            field.kind = FieldType::Date(DateFormat::new(format)?);
        }
        Ok(())
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let text = value.text();
        if field.guessed && text.is_empty() {
            return Ok(Converted::Blank);
        }
        if field.guessed && AMBIGUOUS_DIGITS.contains(&text.len()) && is_spelled_whole(text) {
            return Err(format!(
                "[{text}] could be a day, or seconds or milliseconds since 1970: write it in \
                 ISO 8601, or declare the field's format"
            ));
        }
        (self.0.parse(text, &TimeZone::UTC, false))
            .map(|millis| Converted::Number(encode_i64(millis)))
            .map_err(|error| error.to_string())
    }
}

impl NumberFamily for Date<'_> {
    fn show(&self, code: u64) -> Value {
        self.0.format(decode_i64(code), &TimeZone::UTC).into()
    }

    /// Reads date math too. A date without all its parts is rounded up for `Side::AtMost`.
    fn bound(&self, value: &QueryValue) -> Result<i128> {
        let dates = value.dates;
        let is_millis = value.json.is_number()
            && dates.format.is_none()
            && (dates.numbers_are_millis || !self.0.spec().contains("epoch_second"));
        let millis = if is_millis {
            value.whole()?
        } else {
            let own = if value.field.guessed { &ANY_GUESSED_DATE } else { self.0 };
            let format = dates.format.as_ref().unwrap_or(own);
            format
                .parse_math(value.text, dates.now, &dates.zone, value.side == Side::AtMost)?
                .into()
        };
        Ok(millis + i128::from(encode_i64(0)))
    }
}
