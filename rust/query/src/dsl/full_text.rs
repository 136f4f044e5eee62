//! The `match` family.

use serde_json::Value;
use shoal_base::{Options, scalar_text};

use crate::field::FuzzyOptions;
use crate::minimum_should_match::MinimumShouldMatch;
use crate::pattern::Fuzziness;
use crate::text::{Fields, Mode, MultiMode, TextOptions};
use crate::{Error, Parser, Query, Result};

/// Reads the options of queries that look for separate words.
fn read_word_options(text: &mut TextOptions, options: &mut Options) -> Result<()> {
    text.all_words = options.choice("operator", TextOptions::OPERATORS)?.unwrap_or(false);
    text.minimum = options.parsed("minimum_should_match", MinimumShouldMatch::parse)?;
    text.fuzziness = options.parsed("fuzziness", Fuzziness::parse)?;
    let names = ["prefix_length", "max_expansions", "fuzzy_transpositions", "fuzzy_rewrite"];
    text.fuzzy = FuzzyOptions::read(options, names)?;
    text.synonym_phrases = options.flag("auto_generate_synonyms_phrase_query")?.unwrap_or(true);
    text.lenient = options.flag("lenient")?.unwrap_or(text.lenient);
    Ok(())
}

fn read_common_options(parser: &Parser, options: &mut Options) -> Result<TextOptions> {
    let zero_terms = options.choice("zero_terms_query", &[("none", false), ("all", true)])?;
    Ok(TextOptions {
        analyzer: parser.analyzer_option(options, "analyzer")?,
        zero_terms: Some(if zero_terms == Some(true) { Query::All } else { Query::None }),
        ..TextOptions::default()
    })
}

fn on_one_field(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
    mode: Mode,
) -> Result<Query> {
    let mut text = read_common_options(parser, options)?;
    if mode.is_phrase() {
        text.slop = options.count("slop", 0)?.unwrap_or(0);
    } else {
        read_word_options(&mut text, options)?;
    }
    if mode == Mode::PhrasePrefix
        && let Some(max) = options.count("max_expansions", 1)?
    {
        text.fuzzy.max_expansions = max as usize;
    }
    parser.on_field(field, |parser, target| {
        let query =
            parser.match_field(target, &scalar_text(value).unwrap_or_default(), mode, &text)?;
        Ok(query.unwrap_or(Query::None))
    })
}

pub(super) fn match_words(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    on_one_field(parser, field, value, options, Mode::Words)
}

pub(super) fn match_bool_prefix(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    on_one_field(parser, field, value, options, Mode::WordsPrefix)
}

pub(super) fn match_phrase(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    on_one_field(parser, field, value, options, Mode::Phrase)
}

pub(super) fn match_phrase_prefix(
    parser: &mut Parser,
    field: &str,
    value: &Value,
    options: &mut Options,
) -> Result<Query> {
    on_one_field(parser, field, value, options, Mode::PhrasePrefix)
}

pub(super) fn multi_match(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let query = options.required_text("query")?;
    let mode = options.choice("type", MultiMode::NAMES)?.unwrap_or(MultiMode::BEST_FIELDS);
    let fields = Fields::read(parser, options)?;
    let mut text = read_common_options(parser, options)?;
    text.lenient = fields.includes_all();
    text.slop = options.count("slop", 0)?.unwrap_or(0);
    text.tie_breaker = options.fraction("tie_breaker")?;
    read_word_options(&mut text, options)?;
    if text.fuzziness.is_some() && (mode.cross_fields || mode.each.is_phrase()) {
        return Err(Error::Malformed(
            "[fuzziness] cannot be used with this [type] of [multi_match]".into(),
        ));
    }
    if text.slop > 0 && mode.each == Mode::WordsPrefix {
        return Err(Error::Malformed(
            "[slop] cannot be used with the [type] bool_prefix of [multi_match]".into(),
        ));
    }
    let targets = fields.resolve(parser, None)?;
    Ok(parser.match_fields(&targets, &query, mode, &text)?.unwrap_or(Query::None))
}
