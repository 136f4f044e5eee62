//! Queries for one value, one pattern or one range, which are not analysed.

use std::borrow::Cow;

use serde_json::Value;
use shoal_base::{Options, scalar_text};

use crate::field::{FuzzyOptions, PatternOptions, Range, parse_rewrite};
use crate::limits::DEFAULT_STATES;
use crate::pattern::{Fuzziness, Operators};
use crate::{Error, Parser, Query, Result};

fn text(value: &Value) -> Cow<'_, str> {
    scalar_text(value).unwrap_or_default()
}

fn pattern_options(options: &mut Options) -> Result<PatternOptions> {
    Ok(PatternOptions {
        ignore_case: options.flag("case_insensitive")?.unwrap_or(false),
        rewrite: options.parsed("rewrite", parse_rewrite)?,
        ..PatternOptions::default()
    })
}

pub(super) fn term(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    let ignore_case = options.flag("case_insensitive")?.unwrap_or(false);
    parser.on_field(field, |parser, target| {
        if ignore_case {
            parser.term_ignoring_case(target, &text(value))
        } else {
            parser.term(target, value)
        }
    })
}

pub(super) fn prefix(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    let options = pattern_options(options)?;
    parser.on_field(field, |parser, target| parser.prefix(target, &text(value), &options))
}

pub(super) fn wildcard(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    let options = pattern_options(options)?;
    parser.on_field(field, |parser, target| parser.wildcard(target, &text(value), &options))
}

pub(super) fn regexp(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    let operators = options.parsed("flags", Operators::parse)?.unwrap_or_default();
    let max_states =
        options.count("max_determinized_states", 1)?.map_or(DEFAULT_STATES, |max| max as usize);
    let options = PatternOptions { max_states, ..pattern_options(options)? };
    parser.check_regexp_length(&text(value))?;
    parser
        .on_field(field, |parser, target| parser.regexp(target, &text(value), &operators, &options))
}

pub(super) fn fuzzy(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    let fuzziness = options.parsed("fuzziness", Fuzziness::parse)?.unwrap_or(Fuzziness::AUTO);
    let options = FuzzyOptions::read(
        options,
        ["prefix_length", "max_expansions", "transpositions", "rewrite"],
    )?;
    parser.on_field(field, |parser, target| parser.fuzzy(target, &text(value), fuzziness, &options))
}

pub(super) fn range(parser: &mut Parser, field: &str, options: &mut Options) -> Result<Query> {
    let lower = bound(options, ["from", "gte", "gt"], "include_lower")?;
    let upper = bound(options, ["to", "lte", "lt"], "include_upper")?;
    let (format, time_zone) = (options.text("format")?, options.text("time_zone")?);
    // Only fields that hold ranges tell the relations apart.
    options.choice("relation", &[("intersects", ()), ("contains", ()), ("within", ())])?;
    if lower.is_none() && upper.is_none() {
        return parser.exists(field);
    }
    let range = Range { lower, upper, format: format.as_deref(), time_zone: time_zone.as_deref() };
    parser.on_field(field, |parser, target| parser.range(target, &range))
}

/// One end of a range, and whether it is included. Of several spellings the last given wins.
fn bound<'a>(
    options: &mut Options<'a>,
    names: [&str; 3],
    include: &str,
) -> Result<Option<(&'a Value, bool)>> {
    let included = [options.flag(include)?.unwrap_or(true), true, false];
    let given =
        (0..3).filter_map(|i| Some((options.get(names[i])?, i, options.position(names[i]))));
    match given.max_by_key(|(_, _, position)| *position) {
        Some((Value::Array(_) | Value::Object(_), i, _)) => {
            Err(Error::Malformed(format!("[{}] of [range] takes one plain value", names[i])))
        }
        found => Ok(found.map(|(value, i, _)| (value, included[i]))),
    }
}
