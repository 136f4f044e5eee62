//! Prefixes, wildcards, regular expressions and fuzzy words in one field.

use std::ops::Bound;
use std::sync::Arc;

use shoal_base::Options;

use super::Target;
use super::grams::candidates;
use crate::limits::{DEFAULT_STATES, MAX_FUZZY_LENGTH};
use crate::pattern::{Fuzziness, Fuzzy, Operators, Pattern};
use crate::{
    Candidates, Error, ExpansionQuery, Parser, PatternQuery, Query, Result, Rewrite, TermMatcher,
    TermRangeQuery,
};

#[derive(Clone, Copy)]
pub(crate) struct PatternOptions {
    pub ignore_case: bool,
    pub rewrite: Option<Rewrite>,
    pub max_states: usize,
}

impl Default for PatternOptions {
    fn default() -> Self {
        Self { ignore_case: false, rewrite: None, max_states: DEFAULT_STATES }
    }
}

impl PatternOptions {
    fn scoring_rewrite(&self) -> Option<Rewrite> {
        self.rewrite.filter(|rewrite| *rewrite != Rewrite::Constant)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FuzzyOptions {
    pub prefix_length: usize,
    pub max_expansions: usize,
    pub transpositions: bool,
    pub rewrite: Option<Rewrite>,
}

impl Default for FuzzyOptions {
    fn default() -> Self {
        Self { prefix_length: 0, max_expansions: 50, transpositions: true, rewrite: None }
    }
}

impl FuzzyOptions {
    /// Reads the fuzzy options under `names`, since each query has its own names for them.
    pub fn read(
        options: &mut Options,
        [prefix_length, max_expansions, transpositions, rewrite]: [&str; 4],
    ) -> Result<Self> {
        let default = Self::default();
        Ok(Self {
            prefix_length: options
                .count(prefix_length, 0)?
                .map_or(default.prefix_length, |length| length as usize),
            max_expansions: options
                .count(max_expansions, 1)?
                .map_or(default.max_expansions, |max| max as usize),
            transpositions: options.flag(transpositions)?.unwrap_or(default.transpositions),
            rewrite: options.parsed(rewrite, parse_rewrite)?,
        })
    }
}

pub(crate) fn parse_rewrite(text: &str) -> Result<Rewrite> {
    let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
    Ok(match (name, text[name.len()..].parse().ok()) {
        ("constant_score" | "constant_score_blended" | "constant_score_boolean", None) => {
            Rewrite::Constant
        }
        ("scoring_boolean", None) => Rewrite::Scoring,
        ("top_terms_", Some(size)) => Rewrite::Top(size),
        ("top_terms_boost_", Some(size)) => Rewrite::TopBoost(size),
        ("top_terms_blended_freqs_", Some(size)) => Rewrite::TopBlended(size),
        _ => {
            return Err(Error::Argument(format!(
                "[{text}] is not a [rewrite] method such as constant_score or top_terms_10"
            )));
        }
    })
}

/// Normalizes the plain stretches of a pattern, but not its wildcards or what it escapes.
pub(crate) fn normalize_wildcard(
    pattern: &str,
    normalize: impl Fn(&str) -> Result<String>,
) -> Result<String> {
    let (mut normalized, mut rest) = (String::new(), pattern);
    while let Some(at) = rest.find(['*', '?', '\\']) {
        let escaped = rest[at..].strip_prefix('\\').and_then(|after| after.chars().next());
        let end = at + 1 + escaped.map_or(0, char::len_utf8);
        normalized.extend([&normalize(&rest[..at])?, &rest[at..end]]);
        rest = &rest[end..];
    }
    Ok(normalized + &normalize(rest)?)
}

impl Parser<'_> {
    pub(crate) fn prefix(
        &mut self,
        target: Target,
        prefix: &str,
        options: &PatternOptions,
    ) -> Result<Query> {
        let prefix = target.normalize(prefix)?;
        if let Target::Field(_) = target
            && !options.ignore_case
            && options.scoring_rewrite().is_none()
        {
            let (field, _) = target.for_patterns("prefix")?;
            self.count_clause()?;
            // No text holds the byte 0xff.
            let upper = Bound::Excluded([prefix.as_bytes(), &[0xff]].concat());
            return Ok(Query::TermRange(TermRangeQuery {
                field,
                lower: Bound::Included(prefix.as_bytes().into()),
                upper,
            }));
        }
        self.pattern(target, "prefix", Pattern::prefix(&prefix, options.ignore_case)?, options)
    }

    pub(crate) fn wildcard(
        &mut self,
        target: Target,
        pattern: &str,
        options: &PatternOptions,
    ) -> Result<Query> {
        let pattern = normalize_wildcard(pattern, |text| Ok(target.normalize(text)?.into()))?;
        self.pattern(target, "wildcard", Pattern::wildcard(&pattern, options.ignore_case)?, options)
    }

    pub(crate) fn regexp(
        &mut self,
        target: Target,
        pattern: &str,
        operators: &Operators,
        options: &PatternOptions,
    ) -> Result<Query> {
        let pattern = normalize_wildcard(pattern, |text| Ok(target.normalize(text)?.into()))?;
        self.pattern(
            target,
            "regexp",
            Pattern::regexp(&pattern, operators, options.ignore_case)?,
            options,
        )
    }

    pub(crate) fn term_ignoring_case(&mut self, target: Target, term: &str) -> Result<Query> {
        if target.is_boolean() {
            return self.term(target, &term.to_lowercase().into());
        }
        let pattern = Pattern::ignoring_case(&target.normalize(term)?)?;
        self.pattern(target, "case-insensitive", pattern, &PatternOptions::default())
    }

    pub(crate) fn check_regexp_length(&self, pattern: &str) -> Result<()> {
        let (length, limit) = (pattern.chars().count(), self.context.settings.max_regex_length);
        if length > limit {
            return Err(Error::Refused(format!(
                "the regular expression has {length} characters, and [index.max_regex_length] allows {limit}"
            )));
        }
        Ok(())
    }

    fn pattern(
        &mut self,
        target: Target,
        kind: &str,
        pattern: Pattern,
        options: &PatternOptions,
    ) -> Result<Query> {
        if let Target::Index = target {
            let automaton = pattern.automaton(options.max_states)?;
            let mut names = self.context.names();
            return Ok(everything_if(names.any(|name| automaton.matches(name.as_bytes()))));
        }
        let (field, similarity) = target.for_patterns(kind)?;
        self.count_clause()?;
        let automaton = Arc::new(pattern.automaton(options.max_states)?);
        if let Some(rewrite) = options.scoring_rewrite().filter(|_| target.is_scored()) {
            let terms = TermMatcher::Pattern { text: pattern.text, automaton };
            return Ok(Query::Expansion(Box::new(ExpansionQuery {
                field,
                terms,
                rewrite,
                similarity,
            })));
        }
        let candidates =
            target.grams().map_or(Candidates::Unknown, |grams| candidates(&pattern, grams));
        Ok(Query::Pattern(Box::new(PatternQuery {
            field,
            text: pattern.text,
            automaton,
            candidates,
        })))
    }

    pub(crate) fn fuzzy(
        &mut self,
        target: Target,
        word: &str,
        fuzziness: Fuzziness,
        options: &FuzzyOptions,
    ) -> Result<Query> {
        let (field, similarity) = target.for_patterns("fuzzy")?;
        self.count_clause()?;
        let length = word.chars().count();
        if length > MAX_FUZZY_LENGTH {
            return Err(Error::Unsuitable(format!(
                "a fuzzy word may have {MAX_FUZZY_LENGTH} characters, and the one for [{field}] has {length}"
            )));
        }
        let terms = TermMatcher::Fuzzy(Fuzzy {
            word: target.normalize(word)?.into(),
            edits: fuzziness.edits(word),
            prefix_length: options.prefix_length,
            transpositions: options.transpositions,
        });
        let asked = options.rewrite.unwrap_or(Rewrite::TopBlended(options.max_expansions));
        let rewrite = if target.is_scored() { asked } else { Rewrite::Constant };
        Ok(Query::Expansion(Box::new(ExpansionQuery { field, terms, rewrite, similarity })))
    }
}

pub(super) fn everything_if(condition: bool) -> Query {
    if condition { Query::All } else { Query::None }
}
