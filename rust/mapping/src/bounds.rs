//! Turning a query's values into ranges of stored numbers.

use jiff::tz::TimeZone;
use serde_json::Value;

use crate::error::preview;
use crate::json::Scalar;
use crate::numbers::Decimal;
use crate::values::parse_boolean;
use crate::{DateFormat, Error, Field, FieldType, Result, encode_f64, encode_i64};

/// One end of a range, if it has that end: the value, and whether it is itself included.
pub type QueryBound<'a> = Option<(&'a Value, bool)>;

/// How a query's dates are read.
#[derive(Clone, Debug)]
pub struct DateOptions {
    /// In place of the field's.
    pub format: Option<DateFormat>,
    pub zone: TimeZone,
    /// In milliseconds since the epoch.
    pub now: i64,
}

impl DateOptions {
    pub fn at(now: i64) -> Self {
        Self { format: None, zone: TimeZone::UTC, now }
    }
}

impl Field {
    /// The least and greatest stored number within the bounds, or `None` if there is none.
    pub fn number_range(
        &self,
        lower: QueryBound,
        upper: QueryBound,
        dates: &DateOptions,
    ) -> Result<Option<(u64, u64)>> {
        let min = match lower {
            Some((value, true)) => self.stored(value, Side::AtLeast, dates)?,
            Some((value, false)) => self.stored(value, Side::AtMost, dates)? + 1,
            None => 0,
        };
        let max = match upper {
            Some((value, true)) => self.stored(value, Side::AtMost, dates)?,
            Some((value, false)) => self.stored(value, Side::AtLeast, dates)? - 1,
            None => u64::MAX.into(),
        };
        let (min, max) = (min.max(0), max.min(u64::MAX.into()));
        Ok((min <= max).then_some((min as u64, max as u64)))
    }

    /// The stored numbers that equal `value`: one at most, but for a date without all its parts.
    pub fn number_equal(&self, value: &Value, dates: &DateOptions) -> Result<Option<(u64, u64)>> {
        if let FieldType::ScaledFloat(_) = self.kind
            && let Some(rounded) =
                Scalar::from_value(value).and_then(|it| self.kind.parse_float(it.text()))
        {
            return Ok(Some((encode_f64(rounded), encode_f64(rounded))));
        }
        self.number_range(Some((value, true)), Some((value, true)), dates)
    }

    /// The nearest stored number on that side of `value`, which may lie beyond `u64`.
    fn stored(&self, value: &Value, side: Side, dates: &DateOptions) -> Result<i128> {
        let wrong = || {
            let (name, kind, value) = (&self.name, self.kind.name(), preview(&value.to_string()));
            Error::Query(format!("[{name}] is a field of type {kind}, which cannot hold {value}"))
        };
        let scalar = Scalar::from_value(value).ok_or_else(wrong)?;
        let text = scalar.text();
        let exact = || {
            let number = Decimal::parse(text.trim()).ok_or_else(wrong)?;
            Ok::<_, Error>(if side == Side::AtMost { number.floor() } else { number.ceil() })
        };
        let whole = match &self.kind {
            FieldType::GeoPoint => return Err(wrong()),
            FieldType::Boolean => parse_boolean(text).ok_or_else(wrong)?.into(),
            FieldType::Date(format)
                if value.is_number()
                    && dates.format.is_none()
                    && !format.spec().contains("epoch_second") =>
            {
                exact()?
            }
            FieldType::Date(format) => {
                let format = dates.format.as_ref().unwrap_or(format);
                format.parse_math(text, dates.now, &dates.zone, side == Side::AtMost)?.into()
            }
            kind if kind.is_float() => {
                let precision = if matches!(kind, FieldType::ScaledFloat(_)) {
                    &FieldType::Double
                } else {
                    kind
                };
                return Ok(encode_f64(precision.parse_float(text.trim()).ok_or_else(wrong)?).into());
            }
            _ => exact()?,
        };
        Ok(whole + i128::from(encode_i64(0)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    AtLeast,
    AtMost,
}
