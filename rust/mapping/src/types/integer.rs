//! `long`, `integer`, `short`, `byte` and `unsigned_long`: whole numbers that fit 64 bits.
//!
//! The signed types are all stored alike, and differ only in the values that they accept.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use shoal_base::decimal::Decimal;

use super::family::{Converted, Family, NumberFamily};
use super::{Properties, Storage, ValueKind, number};
use crate::bounds::QueryValue;
use crate::definition::{Definition, Parameter, Syntax};
use crate::guess::GUESSED;
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Encoding, Field, Result, decode_i64};

#[derive(Clone, Copy)]
pub(super) enum Integer {
    Signed { bits: u32 },
    Unsigned,
}

impl Integer {
    #[inline]
    fn encoding(self) -> Encoding {
        match self {
            Self::Signed { .. } => Encoding::Signed,
            Self::Unsigned => Encoding::Unsigned,
        }
    }

    #[inline]
    fn range(self) -> RangeInclusive<i128> {
        match self {
            Self::Signed { bits } => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            Self::Unsigned => 0..=u64::MAX.into(),
        }
    }
}

impl Family<'static> for Integer {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Numbers(self.encoding())
    }

    fn value_kind(&self) -> ValueKind<'static> {
        match *self {
            Self::Signed { bits } => ValueKind::Signed { bits },
            Self::Unsigned => ValueKind::Unsigned,
        }
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        match (name, self) {
            (GUESSED, Self::Signed { bits: 64 } | Self::Unsigned) => {
                Some(Parameter::updatable(Syntax::Guessed))
            }
            _ => number::parameter(name),
        }
    }

    fn configure(&self, _: &mut Field, _: &Definition, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        number::convert(field, value, |text| {
            let number = Decimal::parse(text).ok_or("a number")?;
            if number.fraction != 0 && !field.coerce {
                return Err("a whole number, and coerce is off");
            }
            if !self.range().contains(&number.whole) {
                return Err("in the range of this type");
            }
            Ok(self.encoding().nearest(number.whole))
        })
    }
}

impl NumberFamily for Integer {
    fn show(&self, code: u64) -> Value {
        match self {
            Self::Signed { .. } => json!(decode_i64(code)),
            Self::Unsigned => json!(code),
        }
    }

    fn bound(&self, value: &QueryValue) -> Result<i128> {
        Ok(value.whole()? + i128::from(self.encoding().nearest(0)))
    }
}
