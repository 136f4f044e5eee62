//! `query_string` and `simple_query_string`: their options, and what the two syntaxes share.

mod grammar;
mod leaves;
mod lexer;
mod simple;

use shoal_base::{Options, one_or_many};

use self::leaves::Leaves;
use crate::field::{FuzzyOptions, PatternOptions, parse_rewrite};
use crate::limits::DEFAULT_STATES;
use crate::minimum_should_match::MinimumShouldMatch;
use crate::pattern::Fuzziness;
use crate::text::{Fields, MultiMode, TextOptions};
use crate::{BoostQuery, Error, Parser, Query, Result};

/// Reads the options that both queries have.
fn leaves<'t, 'o: 't>(
    parser: &Parser,
    fields: Fields<'t>,
    options: &mut Options<'o>,
) -> Result<Leaves<'t>> {
    let names =
        ["fuzzy_prefix_length", "fuzzy_max_expansions", "fuzzy_transpositions", "fuzzy_rewrite"];
    let lenient = fields.includes_all() || parser.context.settings.lenient_query_string;
    let text = TextOptions {
        analyzer: parser.analyzer_option(options, "analyzer")?,
        all_words: options.choice("default_operator", TextOptions::OPERATORS)?.unwrap_or(false),
        fuzzy: FuzzyOptions::read(options, names)?,
        synonym_phrases: options.flag("auto_generate_synonyms_phrase_query")?.unwrap_or(true),
        lenient: options.flag("lenient")?.unwrap_or(lenient),
        ..TextOptions::default()
    };
    Ok(Leaves {
        fields,
        default_field: None,
        text,
        mode: MultiMode::MOST_FIELDS,
        pattern: PatternOptions::default(),
        analyze_wildcard: options.flag("analyze_wildcard")?.unwrap_or(false),
        allow_leading_wildcard: true,
        quote_analyzer: None,
        quote_suffix: options.text("quote_field_suffix")?,
        fuzziness: Fuzziness::AUTO,
        time_zone: None,
    })
}

pub(crate) fn classic(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let text = options.required_text("query")?;
    let default_field = options.text("default_field")?;
    let fields = match &default_field {
        Some(_)
            if options
                .get("fields")
                .is_some_and(|fields| fields.as_array().is_none_or(|list| !list.is_empty())) =>
        {
            return Err(Error::Refused(
                "[query_string] takes [fields] or [default_field], but not both".into(),
            ));
        }
        Some(field) => Fields::one(field),
        None => Fields::read(parser, options)?,
    };
    let is_default = options.get("fields").map_or(&[][..], one_or_many).is_empty();
    let default_field =
        default_field.as_deref().or(fields.only().filter(|&name| is_default && name == "*"));
    let mut leaves = leaves(parser, fields, options)?;
    leaves.mode = options.choice("type", MultiMode::NAMES)?.unwrap_or(MultiMode::BEST_FIELDS);
    leaves.text.tie_breaker = options.fraction("tie_breaker")?;
    leaves.text.slop = options.count("phrase_slop", 0)?.unwrap_or(0);
    leaves.pattern.rewrite = options.parsed("rewrite", parse_rewrite)?;
    leaves.pattern.max_states =
        options.count("max_determinized_states", 1)?.map_or(DEFAULT_STATES, |max| max as usize);
    leaves.allow_leading_wildcard = options.flag("allow_leading_wildcard")?.unwrap_or(true);
    leaves.quote_analyzer = parser.analyzer_option(options, "quote_analyzer")?;
    leaves.fuzziness = options.parsed("fuzziness", Fuzziness::parse)?.unwrap_or(Fuzziness::AUTO);
    leaves.time_zone = options.text("time_zone")?;
    options.choice("enable_position_increments", &[("true", ())])?;
    let minimum = options.parsed("minimum_should_match", MinimumShouldMatch::parse)?;
    let is_plain = options.flag("escape")? == Some(true);
    let text = if is_plain { escape(&text).into() } else { text };
    leaves.default_field = default_field.filter(|_| !is_plain);

    let mut query = grammar::parse(parser, &leaves, &text)?;
    if let Some(minimum) = minimum {
        let mut unboosted = &mut query;
        while let Query::Boost(BoostQuery { query: inner, .. }) = unboosted {
            unboosted = inner;
        }
        minimum.apply(unboosted);
    }
    Ok(query)
}

fn escape(text: &str) -> String {
    let escaped = |c| r#"\+-!():^[]"{}~*?|&/"#.contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

pub(crate) fn simple(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let text = options.required_text("query")?;
    let fields = Fields::read(parser, options)?;
    let leaves = leaves(parser, fields, options)?;
    let flags = options.parsed("flags", simple::Flags::parse)?.unwrap_or(simple::Flags::ALL);
    let mut query = simple::parse(parser, &leaves, flags, &text)?;
    if let Some(minimum) = options.parsed("minimum_should_match", MinimumShouldMatch::parse)? {
        minimum.apply(&mut query);
    }
    Ok(query)
}
