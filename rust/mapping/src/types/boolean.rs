//! `boolean`: `true` and `false`, quoted or not, stored as the signed numbers 1 and 0.

use serde_json::Value;

use super::family::{Converted, Family, NumberFamily, is_not};
use super::{Properties, Storage, ValueKind};
use crate::bounds::QueryValue;
use crate::definition::{Definition, Parameter};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Encoding, Field, Result, decode_i64, encode_i64};

pub(super) struct Boolean;

impl Family<'static> for Boolean {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: true,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Numbers(Encoding::Signed)
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::Boolean
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Parameter::of_parsed_value(name)
    }

    fn configure(&self, _: &mut Field, _: &Definition, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn convert<'a>(&self, _: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let text = value.text();
        encode(text).map(Converted::Number).ok_or_else(|| is_not(text, "true or false"))
    }
}

impl NumberFamily for Boolean {
    fn show(&self, code: u64) -> Value {
        Value::Bool(decode_i64(code) != 0)
    }

    fn bound(&self, value: &QueryValue) -> Result<i128> {
        encode(value.text).map(i128::from).ok_or_else(|| value.unsuitable())
    }
}

/// The code of a boolean. The empty string is false, as in Elasticsearch.
fn encode(text: &str) -> Option<u64> {
    let flag = if text.is_empty() { false } else { text.parse().ok()? };
    Some(encode_i64(flag.into()))
}
