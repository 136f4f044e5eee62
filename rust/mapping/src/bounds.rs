//! Turning a query's values into ranges of stored numbers.

use jiff::tz::TimeZone;
use serde_json::Value;
use shoal_base::decimal::Decimal;
use shoal_base::{DateFormat, preview};

use crate::json::Scalar;
use crate::{Error, Field, Result};

/// One end of a range, if it has that end: the value, and whether it is itself included.
pub type QueryBound<'a> = Option<(&'a Value, bool)>;

/// How a query's dates are read.
#[derive(Clone, Debug)]
pub struct DateOptions {
    /// The format to use in place of the field's.
    pub format: Option<DateFormat>,
    pub zone: TimeZone,
    /// The time that `now` stands for, in milliseconds since the epoch.
    pub now: i64,
    /// Whether a number is milliseconds even on an `epoch_second` field, as the bound of a `range`
    /// query without a `format` is.
    pub numbers_are_millis: bool,
}

impl DateOptions {
    pub fn at(now: i64) -> Self {
        Self { format: None, zone: TimeZone::UTC, now, numbers_are_millis: false }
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

    /// The code of the nearest stored number on that side of `json`. It may lie beyond `u64`.
    fn stored(&self, json: &Value, side: Side, dates: &DateOptions) -> Result<i128> {
        let scalar = Scalar::from_value(json).ok_or_else(|| self.cannot_hold(json))?;
        self.number_bound(&QueryValue { field: self, json, text: scalar.text(), side, dates })
    }

    pub(crate) fn cannot_hold(&self, value: &Value) -> Error {
        let (name, kind, value) = (&self.name, self.kind.name(), preview(&value.to_string()));
        Error::Query(format!("[{name}] is a field of type {kind}, which cannot hold {value}"))
    }
}

/// The side of a query's value on which the nearest stored number is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    AtLeast,
    AtMost,
}

/// A query's string, number or boolean, which the field's type turns into a bound.
pub(crate) struct QueryValue<'a> {
    pub field: &'a Field,
    pub json: &'a Value,
    /// `json` as text, without quotes.
    pub text: &'a str,
    pub side: Side,
    pub dates: &'a DateOptions,
}

impl QueryValue<'_> {
    /// The error for a value that is not of the field's type.
    pub fn unsuitable(&self) -> Error {
        self.field.cannot_hold(self.json)
    }

    /// The nearest whole number on the wanted side, found without going through a float.
    pub fn whole(&self) -> Result<i128> {
        let number = Decimal::parse(self.field.number_text(self.text));
        let number = number.ok_or_else(|| self.unsuitable())?;
        Ok(if self.side == Side::AtMost { number.floor() } else { number.ceil() })
    }
}
