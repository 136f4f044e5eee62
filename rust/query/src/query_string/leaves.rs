//! The queries for the words, phrases, patterns and ranges of a query string.
//!
//! Each takes the field that the string names, if any, and returns `None` if analysis left nothing.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use shoal_analysis::Analyzer;

use crate::field::{PatternOptions, Range, Target, normalize_wildcard};
use crate::pattern::{Fuzziness, Operators};
use crate::text::{Boosted, Fields, MultiMode, TextOptions, best_of};
use crate::{Error, Parser, Query, Result};

pub(super) type Leaf = Result<Option<Query>>;

pub(super) struct Leaves<'t> {
    /// The fields to search where the string names none.
    pub fields: Fields<'t>,
    /// The `default_field`, or `*` if that is the index's. A bare `>10` is a range on it.
    pub default_field: Option<&'t str>,
    pub text: TextOptions,
    pub mode: MultiMode,
    pub pattern: PatternOptions,
    pub analyze_wildcard: bool,
    pub allow_leading_wildcard: bool,
    pub quote_analyzer: Option<Arc<Analyzer>>,
    pub quote_suffix: Option<Cow<'t, str>>,
    /// The fuzziness of a `~` without a number.
    pub fuzziness: Fuzziness,
    pub time_zone: Option<Cow<'t, str>>,
}

impl Leaves<'_> {
    fn targets<'a>(
        &self,
        parser: &Parser<'a>,
        field: Option<&str>,
        suffix: Option<&str>,
    ) -> Result<Vec<Boosted<'a>>> {
        match field {
            Some(field) => Fields::one(field).resolve(parser, suffix),
            None => self.fields.resolve(parser, suffix),
        }
    }

    fn in_each_field<'a>(
        &self,
        parser: &mut Parser<'a>,
        field: Option<&str>,
        mut build: impl FnMut(&mut Parser<'a>, Target<'a>) -> Leaf,
    ) -> Leaf {
        let targets = self.targets(parser, field, None)?;
        if targets.is_empty() {
            return Ok(Some(Query::None));
        }
        let mut clauses = Vec::new();
        for (target, boost) in targets {
            if let Some(query) = build(parser, target).transpose() {
                clauses.push(self.text.apply_lenient(query)?.boosted(boost));
            }
        }
        Ok(best_of(clauses, self.text.tie_breaker.unwrap_or(self.mode.tie_breaker)))
    }

    /// Folds case and the like as the field's analyzer would, without splitting the text.
    fn normalize(&self, target: Target, text: &str) -> Result<String> {
        let analyzer = self.text.analyzer.as_deref().or_else(|| target.analyzer(false));
        analyzer.map_or_else(|| Ok(text.into()), |analyzer| Ok(analyzer.try_normalize(text)?))
    }

    /// Whether only dates are searched, and in a time zone, which only a range can take.
    fn is_zoned_date(&self, parser: &Parser, field: Option<&str>) -> Result<bool> {
        if self.time_zone.is_none() {
            return Ok(false);
        }
        let targets = self.targets(parser, field, None)?;
        Ok(!targets.is_empty() && targets.iter().all(|(target, _)| target.is_date()))
    }

    pub fn words(&self, parser: &mut Parser, field: Option<&str>, text: &str) -> Leaf {
        if field == Some("_exists_") {
            return parser.exists(text).map(Some);
        }
        if field.or(self.default_field).is_some() {
            for (sign, is_lower, included) in
                [(">=", true, true), ("<=", false, true), (">", true, false), ("<", false, false)]
            {
                if let Some(bound) = text.strip_prefix(sign).filter(|bound| !bound.is_empty()) {
                    let bound = Some((bound, included));
                    return if is_lower {
                        self.range(parser, field, bound, None)
                    } else {
                        self.range(parser, field, None, bound)
                    };
                }
            }
        }
        if self.is_zoned_date(parser, field)? {
            return self.range(parser, field, Some((text, true)), Some((text, true)));
        }
        let targets = self.targets(parser, field, None)?;
        parser.match_fields(&targets, text, self.mode, &self.text)
    }

    pub fn phrase(
        &self,
        parser: &mut Parser,
        field: Option<&str>,
        text: &str,
        slop: Option<u32>,
    ) -> Leaf {
        if field == Some("_exists_") {
            return parser.exists(text).map(Some);
        }
        if self.is_zoned_date(parser, field)? {
            return self.range(parser, field, Some((text, true)), Some((text, true)));
        }
        let options = TextOptions {
            analyzer: self.quote_analyzer.clone().or_else(|| self.text.analyzer.clone()),
            slop: slop.unwrap_or(self.text.slop),
            ..self.text.clone()
        };
        let targets = self.targets(parser, field, self.quote_suffix.as_deref())?;
        parser.match_fields(&targets, text, MultiMode::PHRASE, &options)
    }

    pub fn range(
        &self,
        parser: &mut Parser,
        field: Option<&str>,
        lower: Option<(&str, bool)>,
        upper: Option<(&str, bool)>,
    ) -> Leaf {
        self.in_each_field(parser, field, |parser, target| {
            let [lower, upper] = [lower, upper].map(|bound| {
                let normalized = bound.map(|(text, included)| {
                    self.normalize(target, text).map(|text| (Value::from(text), included))
                });
                normalized.transpose()
            });
            let (lower, upper) = (lower?, upper?);
            let [lower, upper] = [&lower, &upper]
                .map(|bound| bound.as_ref().map(|(value, included)| (value, *included)));
            let range = Range { lower, upper, format: None, time_zone: self.time_zone.as_deref() };
            parser.range(target, &range).map(Some)
        })
    }

    pub fn fuzzy(
        &self,
        parser: &mut Parser,
        field: Option<&str>,
        word: &str,
        fuzziness: Fuzziness,
    ) -> Leaf {
        let edits = Fuzziness::Edits(fuzziness.edits(word));
        self.in_each_field(parser, field, |parser, target| {
            parser.fuzzy(target, &self.normalize(target, word)?, edits, &self.text.fuzzy).map(Some)
        })
    }

    pub fn prefix(&self, parser: &mut Parser, field: Option<&str>, prefix: &str) -> Leaf {
        self.in_each_field(parser, field, |parser, target| {
            if self.analyze_wildcard && target.is_text() {
                return parser.analyzed_prefix(target, prefix, &self.text, &self.pattern);
            }
            parser.prefix(target, &self.normalize(target, prefix)?, &self.pattern).map(Some)
        })
    }

    pub fn wildcard(&self, parser: &mut Parser, field: Option<&str>, pattern: &str) -> Leaf {
        if pattern == "*" {
            return match field.or(self.fields.only().filter(|name| *name == "*")) {
                Some("*") => Ok(Some(Query::All)),
                Some(field) => parser.exists(field).map(Some),
                None => self.in_each_field(parser, None, |parser, target| {
                    parser.exists(target.name()).map(Some)
                }),
            };
        }
        if !self.allow_leading_wildcard && pattern.starts_with(['*', '?']) {
            return Err(Error::Refused(format!(
                "[{pattern}] starts with a wildcard, and [allow_leading_wildcard] is false"
            )));
        }
        self.in_each_field(parser, field, |parser, target| {
            let pattern = normalize_wildcard(pattern, |text| self.normalize(target, text))?;
            parser.wildcard(target, &pattern, &self.pattern).map(Some)
        })
    }

    pub fn regexp(&self, parser: &mut Parser, field: Option<&str>, pattern: &str) -> Leaf {
        parser.check_regexp_length(pattern)?;
        self.in_each_field(parser, field, |parser, target| {
            // Lower case would turn \D into \d, so the character after a backslash is kept.
            let pattern = normalize_wildcard(pattern, |text| self.normalize(target, text))?;
            parser.regexp(target, &pattern, &Operators::default(), &self.pattern).map(Some)
        })
    }
}
