//! The steps that the families of numbers share: coercing a string, and widening a guess.

use shoal_base::preview;

use super::family::{Converted, is_not};
use crate::Field;
use crate::definition::{Parameter, Syntax};
use crate::guess::{GuessedType, NumberGuess, loses_digits_as_double};
use crate::json::Scalar;

/// The parameter of that name, if every type of numbers has it.
pub(super) fn parameter(name: &str) -> Option<Parameter> {
    match name {
        "coerce" => Some(Parameter::updatable(Syntax::Flag(None))),
        _ => Parameter::of_parsed_value(name),
    }
}

/// The text of a value that should be a number, or `None` if it is empty and so counts as null.
#[inline]
pub(super) fn coerced_text<'a>(
    field: &Field,
    value: &'a Scalar,
) -> Result<Option<&'a str>, String> {
    let text = value.text();
    if matches!(value, Scalar::Text(_)) && !field.coerce {
        return Err(format!("[{}] is in quotes, and coerce is off", preview(text)));
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// Converts a document's value with `encode`, whose error says what the value should have been.
#[inline]
pub(super) fn convert(
    field: &Field,
    value: &Scalar,
    encode: impl FnOnce(&str) -> Result<u64, &'static str>,
) -> Result<Converted<'static>, String> {
    let Some(text) = coerced_text(field, value)? else { return Ok(Converted::Blank) };
    if let Some(guess) = wider_guess(field, text.trim())? {
        return Ok(Converted::NeedsGuess(guess));
    }
    encode(field.number_text(text)).map(Converted::Number).map_err(|wanted| is_not(text, wanted))
}

/// The guess that `field` needs in order to hold the number `text`, if it is a wider one.
#[inline]
fn wider_guess(field: &Field, text: &str) -> Result<Option<NumberGuess>, String> {
    let Some(guess) = field.number_guess else { return Ok(None) };
    let holds = match guess.kind {
        GuessedType::Double => !loses_digits_as_double(text),
        _ => text.len() < 16 && text.bytes().all(|byte| byte.is_ascii_digit()),
    };
    let Some(value) = (!holds).then(|| NumberGuess::of_value(text)).flatten() else {
        return Ok(None);
    };
    let joined = guess.join(value).ok_or_else(|| {
        format!(
            "[{}] does not fit the type that was guessed, since {}; declare the type in a new \
             index (a double rounds, and a keyword keeps every digit), and reindex into that",
            preview(text),
            guess.conflict()
        )
    })?;
    Ok((joined != guess).then_some(joined))
}
