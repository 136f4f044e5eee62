//! `big_integer`: whole numbers of any size, stored as terms that sort as the numbers do.
//!
//! ```text
//! term = 01 length:u16be digit*       zero has no digits
//!      | 00 length:u16be digit*       a negative number; every bit after the 00 is flipped
//! ```
//!
//! 42 is `01 00 02 34 32`, and -42 is `00 ff fd cb cd`.

use std::cmp::Ordering;

use shoal_base::decimal::Digits;

use super::family::{Converted, Family, TermFamily, is_not};
use super::{Properties, Storage, TermMatch, ValueKind, number};
use crate::definition::{Definition, Parameter, Syntax};
use crate::guess::GUESSED;
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result};

const MAX_DIGITS: usize = 1000;

pub(super) struct BigInteger;

impl Family<'static> for BigInteger {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Terms
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::BigInteger
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        match name {
            GUESSED => Some(Parameter::updatable(Syntax::Guessed)),
            _ => number::parameter(name),
        }
    }

    fn configure(&self, _: &mut Field, _: &Definition, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let Some(text) = number::coerced_text(field, value)? else { return Ok(Converted::Blank) };
        exact_big_integer(text)
            .map(Converted::Bytes)
            .ok_or_else(|| is_not(text, &format!("a whole number of up to {MAX_DIGITS} digits")))
    }
}

impl TermFamily for BigInteger {
    fn show(&self, term: &[u8]) -> String {
        format_big_integer(term)
    }

    fn parse(&self, text: &str) -> Option<Vec<u8>> {
        exact_big_integer(text)
    }

    fn equal(&self, field: &Field, text: &str) -> Result<TermMatch, String> {
        let (term, rest) = self.bound(field, text)?;
        Ok(TermMatch::Exact(rest.is_eq().then_some(term)))
    }

    fn bound(&self, field: &Field, text: &str) -> Result<(Vec<u8>, Ordering), String> {
        parse_big_integer(text).ok_or_else(|| {
            format!("[{}] is a big_integer, which cannot hold [{text:.60}]", field.name)
        })
    }
}

/// The term of the whole part of a decimal number, and how the number compares with that part.
/// `None` if the text is no number, or has too many digits.
fn parse_big_integer(text: &str) -> Option<(Vec<u8>, Ordering)> {
    let number = Digits::parse(text.trim(), 0)?;
    let digits: Vec<u8> = number.whole(MAX_DIGITS + 1).collect();
    if digits.len() > MAX_DIGITS {
        return None;
    }
    let is_negative = number.is_negative && !digits.is_empty();
    let flip = if is_negative { u8::MAX } else { 0 };
    let body = (digits.len() as u16).to_be_bytes().into_iter().chain(digits);
    let term = std::iter::once(u8::from(!is_negative)).chain(body.map(|byte| byte ^ flip));
    Some((term.collect(), number.fraction_sign().cmp(&0)))
}

/// The term of a number that has no fraction.
pub fn exact_big_integer(text: &str) -> Option<Vec<u8>> {
    parse_big_integer(text).filter(|(_, rest)| rest.is_eq()).map(|(term, _)| term)
}

/// The digits that a term stands for.
pub fn format_big_integer(term: &[u8]) -> String {
    match term {
        [0, _, _, digits @ ..] => {
            std::iter::once('-').chain(digits.iter().map(|digit| char::from(!digit))).collect()
        }
        [_, _, _, digits @ ..] if !digits.is_empty() => String::from_utf8_lossy(digits).into(),
        _ => "0".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn terms_keep_order_and_value(a: i128, b: i128, shift in 0..127u32) {
            let b = b >> shift;
            let term = |number: i128| exact_big_integer(&number.to_string()).unwrap();
            prop_assert_eq!(term(a).cmp(&term(b)), a.cmp(&b));
            prop_assert_eq!(format_big_integer(&term(b)), b.to_string());
        }
    }

    #[test]
    fn other_spellings_give_the_same_term() {
        assert_eq!(exact_big_integer("1.5e3"), exact_big_integer("+001500"));
        assert_eq!(exact_big_integer("-0"), exact_big_integer("0e2000000000"));
        assert_eq!(parse_big_integer("-0.5").unwrap().1, Ordering::Less);
        assert_eq!(parse_big_integer("1e2000000000"), None);
    }
}
