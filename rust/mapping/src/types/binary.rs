//! `binary`: bytes, which are written in base64.
//!
//! The values cannot be searched. With `doc_values` each is stored as one term, for the column;
//! otherwise a segment records only which rows have the field.

use std::cmp::Ordering;

use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};
use base64::{Engine, alphabet};

use super::family::{Converted, Family, TermFamily, is_not};
use super::{Properties, Storage, TermMatch, ValueKind};
use crate::definition::{Definition, Parameter, Syntax, flag};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result};

pub(super) struct Binary;

impl Family<'static> for Binary {
    const PROPERTIES: Properties = Properties {
        is_comparable: false,
        is_scored: false,
        has_digests: false,
        always_records_presence: true,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Terms
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::Binary
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        matches!(name, "store" | "doc_values").then_some(Parameter::fixed(Syntax::OFF))
    }

    fn configure(&self, field: &mut Field, definition: &Definition, _: &Settings) -> Result<()> {
        field.indexed = false;
        field.doc_values = flag(definition, "doc_values", false);
        Ok(())
    }

    fn convert<'a>(&self, _: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let text = value.text();
        parse_binary(text).map(Converted::Bytes).ok_or_else(|| is_not(text, "base64"))
    }
}

impl TermFamily for Binary {
    fn show(&self, term: &[u8]) -> String {
        STANDARD.encode(term)
    }

    fn parse(&self, text: &str) -> Option<Vec<u8>> {
        parse_binary(text)
    }

    fn equal(&self, field: &Field, _: &str) -> Result<TermMatch, String> {
        Err(not_comparable(field))
    }

    fn bound(&self, field: &Field, _: &str) -> Result<(Vec<u8>, Ordering), String> {
        Err(not_comparable(field))
    }
}

/// Reads base64, with or without padding, and broken into lines or not.
fn parse_binary(text: &str) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
    decode(text).or_else(|| decode(&text.split_ascii_whitespace().collect::<String>()))
}

fn not_comparable(field: &Field) -> String {
    format!("[{}] is a binary field, whose values cannot be searched", field.name)
}
