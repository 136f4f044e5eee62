//! Functions of strings. They count characters, from 1.

use shoal_query::pattern::Automaton;

use super::Type::{Boolean, Long, Text};
use super::kernel::Out;
use super::{Call, Expression};
use crate::Result;
use crate::error::refuse;

/// The most bytes that a function may make of a string.
const MAX_LENGTH: usize = 1 << 20;

pub(super) fn function(call: &mut Call) -> Result<Option<Expression>> {
    let count = call.arguments.len();
    match call.name {
        "lower" => call.strict(&[Text], Text, |row| row.text(0).to_lowercase()),
        "upper" => call.strict(&[Text], Text, |row| row.text(0).to_uppercase()),
        "trim" => call.strict(&[Text], Text, |row| row.text(0).trim().to_owned()),
        "ltrim" => call.strict(&[Text], Text, |row| row.text(0).trim_start().to_owned()),
        "rtrim" => call.strict(&[Text], Text, |row| row.text(0).trim_end().to_owned()),
        "length" => call.strict(&[Text], Long, |row| row.text(0).chars().count() as i64),
        "octet_length" => call.strict(&[Text], Long, |row| row.bytes(0).len() as i64),
        "ascii" => {
            call.strict(&[Text], Long, |row| row.text(0).chars().next().map(|first| first as i64))
        }
        "char" => call.strict(&[Long], Text, |row| {
            Some(char::from_u32(row.long(0).try_into().ok()?)?.to_string())
        }),
        "starts_with" => {
            call.strict(&[Text; 2], Boolean, |row| row.bytes(0).starts_with(row.bytes(1)))
        }
        "concat" => call.strict(&vec![Text; count.max(1)], Text, |row| {
            let pieces = (0..row.len()).map(|at| row.text(at));
            bounded(pieces.clone().map(str::len).sum(), || pieces.collect())
        }),
        "repeat" => call.strict(&[Text, Long], Text, |row| {
            let times = row.long(1).max(0) as usize;
            bounded(row.bytes(0).len().saturating_mul(times), || row.text(0).repeat(times))
        }),
        "replace" => {
            call.strict(&[Text; 3], Text, |row| match (row.text(0), row.text(1), row.text(2)) {
                (text, "", _) => text.into(),
                (text, old, new) => {
                    bounded(text.len() + text.matches(old).count() * new.len(), || {
                        text.replace(old, new)
                    })
                }
            })
        }
        "left" => call.strict(&[Text, Long], Text, |row| characters(row.text(0), 0, row.long(1))),
        "right" => call.strict(&[Text, Long], Text, |row| {
            characters(
                row.text(0),
                (row.text(0).chars().count() as i64).saturating_sub(row.long(1)),
                i64::MAX,
            )
        }),
        "substring" => call.strict(&[Text, Long, Long][..count.clamp(2, 3)], Text, |row| {
            characters(
                row.text(0),
                row.long(1).saturating_sub(1),
                if row.len() > 2 { row.long(2) } else { i64::MAX },
            )
        }),
        "locate" => call.strict(&[Text, Text, Long][..count.clamp(2, 3)], Long, |row| {
            let skipped = if row.len() > 2 { row.long(2).max(1) - 1 } else { 0 };
            let rest = characters(row.text(1), skipped, i64::MAX);
            rest.find(row.text(0))
                .map_or(0, |at| (rest[..at].chars().count() as i64 + 1).saturating_add(skipped))
        }),
        "like" | "rlike" => {
            let (escape, pattern) = (call.setting(2)?, call.setting(1)?);
            let automaton = match (call.name, pattern, escape) {
                ("like", Some(pattern), escape) => Automaton::regexp(&like(
                    &pattern,
                    escape.and_then(|escape| escape.chars().next()),
                ))?,
                (_, Some(pattern), None) => Automaton::regexp(&pattern)?,
                (name, ..) => refuse!("[{name}] takes a string and a pattern"),
            };
            call.strict(&[Text], Boolean, move |row| automaton.matches(row.bytes(0)))
        }
        _ => return Ok(None),
    }
    .map(Some)
}

fn bounded(length: usize, make: impl FnOnce() -> String) -> Out {
    match length {
        ..=MAX_LENGTH => make().into(),
        _ => Out::Fault(format!("a string would be longer than {MAX_LENGTH} bytes")),
    }
}

fn characters(text: &str, skip: i64, take: i64) -> String {
    text.chars().skip(skip.max(0) as usize).take(take.max(0) as usize).collect()
}

/// A LIKE pattern as a regular expression.
fn like(pattern: &str, escape: Option<char>) -> String {
    let (mut regexp, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        let literal = match character {
            _ if Some(character) == escape => characters.next().unwrap_or(character),
            '%' | '_' => {
                regexp.push_str(if character == '%' { ".*" } else { "." });
                continue;
            }
            _ => character,
        };
        regexp.extend(literal.is_ascii_punctuation().then_some('\\').into_iter().chain([literal]));
    }
    regexp
}
