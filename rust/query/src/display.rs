//! Queries as text, in a syntax close to Lucene's. It is for people, and is not parsed back.

use std::fmt::{Display, Formatter, Result};
use std::ops::Bound;

use crate::function::Source;
use crate::geo::{Rectangle, Shape};
use crate::{BoolQuery, MultiPhraseQuery, Query, TermMatcher};

/// Long lists are cut after this many items.
const SHOWN: usize = 100;

/// Text if it is UTF-8, and otherwise hexadecimal.
struct Bytes<'a>(&'a [u8]);

impl Display for Bytes<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match str::from_utf8(self.0) {
            Ok(text) if !text.contains('\0') => f.write_str(text),
            _ => write!(f, "{:x?}", self.0),
        }
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    shown.extend(items.next().map(|_| "...".into()));
    shown.join(separator)
}

fn terms(terms: &[Vec<u8>]) -> String {
    list(terms.iter().map(|term| Bytes(term)), " ")
}

/// A query with the parentheses that it needs beside others.
fn clause(query: &Query) -> String {
    if matches!(query, Query::Bool(_)) { format!("({query})") } else { query.to_string() }
}

/// Words in quotes, with a `?` for each gap.
fn phrase(words: impl Iterator<Item = (u32, String)>) -> String {
    let mut shown = Vec::new();
    let mut next = None;
    for (position, word) in words {
        shown.extend((next.unwrap_or(position)..position).map(|_| "?".to_owned()));
        shown.push(word);
        next = Some(position + 1);
    }
    shown.join(" ")
}

/// The encoding does not tell an integer from a float, so this shows the bits as an integer.
fn number(encoded: u64) -> String {
    match encoded {
        0 | u64::MAX => "*".into(),
        _ => (encoded ^ (1 << 63)).cast_signed().to_string(),
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::All => f.write_str("*:*"),
            Self::None => f.write_str("MatchNoDocsQuery"),
            Self::Term(query) => write!(f, "{}:{}", query.field, Bytes(&query.term)),
            Self::Phrase(query) => {
                let words = query.terms.iter().map(|(at, term)| (*at, Bytes(term).to_string()));
                write!(f, "{}:\"{}\"", query.field, phrase(words))
            }
            Self::TermSet { field, terms: set } => write!(f, "{field}:({})", terms(set)),
            Self::TermRange { field, lower, upper } => {
                let end = |bound: &Bound<Vec<u8>>, including, excluding| match bound {
                    Bound::Included(term) => (Bytes(term).to_string(), including),
                    Bound::Excluded(term) => (Bytes(term).to_string(), excluding),
                    Bound::Unbounded => ("*".into(), including),
                };
                let ((from, open), (to, close)) = (end(lower, '[', '{'), end(upper, ']', '}'));
                match (lower, upper) {
                    (Bound::Included(prefix), Bound::Excluded(past))
                        if past.strip_suffix(&[0xff]) == Some(prefix) =>
                    {
                        write!(f, "{field}:{from}*")
                    }
                    _ => write!(f, "{field}:{open}{from} TO {to}{close}"),
                }
            }
            Self::NumberRange { field, min, max } => {
                write!(f, "{field}:[{} TO {}]", number(*min), number(*max))
            }
            Self::NumberSet { field, values } => {
                write!(f, "{field}:{{{}}}", list(values.iter().copied().map(number), " "))
            }
            Self::Exists { field } => write!(f, "_exists_:{field}"),
            Self::Ids(ids) => write!(f, "_id:({})", list(ids, " ")),
            Self::Bool(bool) => bool.fmt(f),
            Self::DisMax { clauses, tie_breaker } => {
                write!(f, "({})", list(clauses.iter().map(clause), " | "))?;
                if *tie_breaker == 0.0 { Ok(()) } else { write!(f, "~{tie_breaker:?}") }
            }
            Self::ConstantScore(inner) => write!(f, "ConstantScore({inner})"),
            Self::Boost(inner, boost) => write!(f, "({inner})^{boost:?}"),
            Self::Pattern(pattern) => write!(f, "{}:{}", pattern.field, pattern.text),
            Self::Expansion(expansion) => match &expansion.terms {
                TermMatcher::Pattern { text, .. } => write!(f, "{}:{text}", expansion.field),
                TermMatcher::Fuzzy(fuzzy) => {
                    write!(f, "{}:{}~{}", expansion.field, fuzzy.word, fuzzy.edits)
                }
            },
            Self::Synonym(synonym) => {
                let terms =
                    synonym.terms.iter().map(|term| format!("{}:{}", synonym.field, Bytes(term)));
                write!(f, "Synonym({})", list(terms, " "))
            }
            Self::Blended(blended) => {
                let terms = blended
                    .terms
                    .iter()
                    .map(|(term, boost)| Self::Term(term.clone()).boosted(*boost));
                write!(f, "Blended({})", list(terms, " "))
            }
            Self::MultiPhrase(phrase) => phrase.fmt(f),
            Self::FunctionScore(scored) => {
                let functions = scored.functions.iter().map(|function| {
                    format!("{} * {:?} where {}", function.source, function.weight, function.filter)
                });
                write!(f, "FunctionScore({}, [{}])", scored.query, list(functions, ", "))
            }
            Self::Nested(nested) => write!(f, "Nested({}, {})", nested.path, nested.query),
            Self::Geo { field, shape: Shape::Circle { lat, lon, metres } } => {
                write!(f, "{field}:{lat},{lon} +/- {metres} meters")
            }
            Self::Geo { field, shape: Shape::Box(Rectangle { top, left, bottom, right }) } => {
                write!(f, "{field}:[{bottom} TO {top}],[{left} TO {right}]")
            }
            Self::Expression(_) => f.write_str("Expression"),
            Self::Cached(filter) => filter.fmt(f),
        }
    }
}

impl Display for BoolQuery {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let groups =
            [("+", &self.must), ("-", &self.must_not), ("", &self.should), ("#", &self.filter)];
        let clauses = groups.iter().flat_map(|(sign, group)| {
            group.iter().map(move |query| format!("{sign}{}", clause(query)))
        });
        match self.minimum_should_match {
            0 => f.write_str(&list(clauses, " ")),
            minimum => write!(f, "({})~{minimum}", list(clauses, " ")),
        }
    }
}

impl Display for MultiPhraseQuery {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let star = if self.max_expansions.is_some() { "*" } else { "" };
        let wordings = self.wordings.iter().map(|wording| {
            let words = wording.iter().map(|slot| match &slot.terms[..] {
                [term] => (slot.position, Bytes(term).to_string()),
                several => (slot.position, format!("({})", terms(several))),
            });
            format!("\"{}{star}\"", phrase(words))
        });
        write!(f, "{}:{}", self.field, list(wordings, "|"))?;
        if self.slop == 0 { Ok(()) } else { write!(f, "~{}", self.slop) }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::One => f.write_str("1"),
            Self::FieldValue { field, .. } => write!(f, "field_value_factor({field})"),
            Self::Decay { field, .. } => write!(f, "decay({field})"),
            Self::Random { field, .. } => write!(f, "random_score({field})"),
        }
    }
}
