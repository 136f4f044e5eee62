//! `double`, `float`, `half_float` and `scaled_float`: numbers with a fraction.
//!
//! A value is rounded to its type's precision, and then stored as a double.

use serde_json::{Value, json};

use super::family::{Converted, Family, NumberFamily};
use super::{Properties, Storage, ValueKind, number};
use crate::bounds::{DateOptions, QueryValue, Side};
use crate::definition::{Definition, Parameter, Syntax};
use crate::guess::{GUESSED, loses_digits_as_double};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Encoding, Field, FieldType, Result, decode_f64, encode_f64, exact_big_integer};

#[derive(Clone, Copy)]
pub(super) enum Float {
    Double,
    Single,
    Half,
    /// A multiple of one over this `scaling_factor`.
    Scaled(f64),
}

impl Float {
    /// Reads `text` at this precision, where too large a number is infinite.
    #[inline]
    fn parse(self, text: &str) -> Option<f64> {
        let value: f64 = match self {
            Self::Double => text.parse().ok()?,
            Self::Single => text.parse::<f32>().ok()?.into(),
            Self::Half => half::f16::from_f32(text.parse().ok()?).into(),
            Self::Scaled(factor) => (text.parse::<f64>().ok()? * factor + 0.5).floor() / factor,
        };
        (!value.is_nan()).then_some(value)
    }
}

impl Family<'static> for Float {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Numbers(Encoding::Float)
    }

    fn value_kind(&self) -> ValueKind<'static> {
        let bits = match self {
            Self::Double | Self::Scaled(_) => 64,
            Self::Single => 32,
            Self::Half => 16,
        };
        ValueKind::Float { bits }
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        match (name, self) {
            (GUESSED, Self::Double) => Some(Parameter::updatable(Syntax::Guessed)),
            ("scaling_factor", Self::Scaled(_)) => Some(Parameter::fixed(Syntax::Positive)),
            _ => number::parameter(name),
        }
    }

    fn configure(&self, field: &mut Field, definition: &Definition, _: &Settings) -> Result<()> {
        if let Self::Scaled(_) = self {
            let factor = definition.get("scaling_factor").and_then(Value::as_f64);
            let factor = factor.ok_or_else(|| field.invalid("needs a [scaling_factor]"))?;
            field.kind = FieldType::ScaledFloat(factor);
        }
        Ok(())
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        number::convert(field, value, |text| {
            let number = self.parse(text).ok_or("a number")?;
            number.is_finite().then(|| encode_f64(number)).ok_or("in the range of this type")
        })
    }
}

impl NumberFamily for Float {
    /// Shows the fewest digits that give the same number at this precision.
    fn show(&self, code: u64) -> Value {
        match self {
            Self::Double | Self::Scaled(_) => json!(decode_f64(code)),
            Self::Single | Self::Half => {
                json!((decode_f64(code) as f32).to_string().parse::<f64>().ok())
            }
        }
    }

    fn bound(&self, value: &QueryValue) -> Result<i128> {
        let QueryValue { field, text, side, .. } = *value;
        // A guessed field holds no such number, so its nearest double must not stand for it.
        if field.guessed && loses_digits_as_double(text.trim()) {
            let near: f64 = text.trim().parse().map_err(|_| value.unsuitable())?;
            let term = |text: &str| exact_big_integer(text).ok_or_else(|| value.unsuitable());
            let is_above = term(&format!("{near:.0}"))? > term(text)?;
            let step = i128::from(side == Side::AtLeast) - i128::from(is_above);
            return Ok(i128::from(encode_f64(near)) + step);
        }
        // The bound of a `scaled_float` is not rounded, since that could move it past a value.
        let precision = if let Self::Scaled(_) = self { Self::Double } else { *self };
        let number = precision.parse(field.number_text(text)).ok_or_else(|| value.unsuitable())?;
        Ok(encode_bound(number, side).into())
    }

    /// A `scaled_float` equals every value that rounds to it.
    fn equal(
        &self,
        field: &Field,
        value: &Value,
        dates: &DateOptions,
    ) -> Result<Option<(u64, u64)>> {
        if let Self::Scaled(_) = self
            && let Some(scalar) = Scalar::from_value(value)
            && let Some(number) = self.parse(field.number_text(scalar.text()))
        {
            return Ok(Some((
                encode_bound(number, Side::AtLeast),
                encode_bound(number, Side::AtMost),
            )));
        }
        field.number_range(Some((value, true)), Some((value, true)), dates)
    }
}

/// The code of a bound. Zero is stored with its sign, so a bound of zero takes in both zeros.
fn encode_bound(number: f64, side: Side) -> u64 {
    encode_f64(match side {
        _ if number != 0.0 => number,
        Side::AtLeast => -0.0,
        Side::AtMost => 0.0,
    })
}
