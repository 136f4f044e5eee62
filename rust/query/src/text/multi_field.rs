//! One text in several fields: the types of `multi_match`.

use shoal_analysis::Analyzer;

use super::words::Builder;
use super::{Boosted, Mode, TextOptions};
use crate::{Parser, Query, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MultiMode {
    pub each: Mode,
    /// Whether fields with one analyzer count as one field.
    pub cross_fields: bool,
    /// The tie breaker to use unless the query gives its own.
    pub tie_breaker: f32,
}

impl MultiMode {
    const fn new(each: Mode, tie_breaker: f32) -> Self {
        Self { each, cross_fields: false, tie_breaker }
    }

    pub const BEST_FIELDS: Self = Self::new(Mode::Words, 0.0);
    pub const MOST_FIELDS: Self = Self::new(Mode::Words, 1.0);
    pub const PHRASE: Self = Self::new(Mode::Phrase, 0.0);
    pub const NAMES: &[(&str, Self)] = &[
        ("best_fields", Self::BEST_FIELDS),
        ("most_fields", Self::MOST_FIELDS),
        ("cross_fields", Self { cross_fields: true, ..Self::BEST_FIELDS }),
        ("phrase", Self::PHRASE),
        ("phrase_prefix", Self::new(Mode::PhrasePrefix, 0.0)),
        ("bool_prefix", Self::new(Mode::WordsPrefix, 1.0)),
    ];
}

/// The disjunction of each field's query. A single one is returned as it is, because a query
/// string and `minimum_should_match` look into it.
pub(crate) fn best_of(mut clauses: Vec<Query>, tie_breaker: f32) -> Option<Query> {
    if clauses.len() <= 1 { clauses.pop() } else { Some(Query::dis_max(clauses, tie_breaker)) }
}

impl<'a> Parser<'a> {
    pub(crate) fn match_fields(
        &mut self,
        fields: &[Boosted<'a>],
        text: &str,
        mode: MultiMode,
        options: &TextOptions,
    ) -> Result<Option<Query>> {
        if fields.is_empty() {
            return Ok(Some(Query::None));
        }
        let mut clauses = Vec::new();
        if mode.cross_fields {
            for (analyzer, fields) in by_analyzer(fields, options) {
                let query = Builder { parser: self, fields: &fields, options }
                    .text(analyzer, text, mode.each)?;
                let boost = if let [(_, boost)] = fields[..] { boost } else { 1.0 };
                clauses.extend(query.map(|query| query.boosted(boost)));
            }
        } else {
            for &(target, boost) in fields {
                clauses.extend(
                    self.match_field(target, text, mode.each, options)?
                        .map(|query| query.boosted(boost)),
                );
            }
        }
        Ok(best_of(clauses, options.tie_breaker.unwrap_or(mode.tie_breaker)))
    }
}

type Group<'b, 'a> = (Option<&'b Analyzer>, Vec<Boosted<'a>>);

fn by_analyzer<'b, 'a: 'b>(fields: &[Boosted<'a>], options: &'b TextOptions) -> Vec<Group<'b, 'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for &field in fields {
        let analyzer = options.analyzer.as_deref().or_else(|| field.0.analyzer(false));
        let address = analyzer.map(std::ptr::from_ref);
        match groups.iter_mut().find(|group| group.0.map(std::ptr::from_ref) == address) {
            Some(group) => group.1.push(field),
            None => groups.push((analyzer, vec![field])),
        }
    }
    groups
}
