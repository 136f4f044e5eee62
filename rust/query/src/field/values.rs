//! One value, a list of values or a range of them.

use std::borrow::Cow;
use std::ops::Bound;

use roaring::RoaringTreemap;
use serde_json::Value;
use shoal_mapping::{
    DateFormat, DateOptions, Field, FieldType, QueryBound, Similarity, decode_i64, encode_i64,
    parse_ip, parse_zone, wildcard_match,
};

use super::Target;
use super::patterns::everything_if;
use crate::{Error, Parser, Query, Result, TermQuery, scalar_text};

pub(crate) struct Range<'a> {
    pub lower: QueryBound<'a>,
    pub upper: QueryBound<'a>,
    pub format: Option<&'a str>,
    pub time_zone: Option<&'a str>,
}

fn text(value: &Value) -> Cow<'_, str> {
    scalar_text(value).unwrap_or_default()
}

fn number_range(field: &Field, range: Option<(u64, u64)>) -> Query {
    range.map_or(Query::None, |(min, max)| Query::NumberRange {
        field: field.name.clone(),
        min,
        max,
    })
}

fn with_values<'a>(target: Target<'a>, query: &str) -> Result<&'a Field> {
    let is_opaque = matches!(
        target,
        Target::Field(Field { kind: FieldType::Binary | FieldType::GeoPoint, .. })
    );
    target.searched(query, !is_opaque)
}

fn not_an_address(field: &Field, text: &str) -> Error {
    Error::Unsuitable(format!("[{}] holds IP addresses, and [{text:.60}] is not one", field.name))
}

/// The first and last address of a block such as `10.0.0.0/8`, or of one address.
fn address_block(field: &Field, text: &str) -> Result<(Vec<u8>, Vec<u8>)> {
    let block = || {
        let (address, bits) =
            text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
        let width: u32 = if address.contains(':') { 128 } else { 32 };
        let free = width.checked_sub(bits.map_or(Some(width), |bits| bits.parse().ok())?)?;
        let (address, hosts) =
            (u128::from_be_bytes(parse_ip(address)?), u128::MAX.unbounded_shr(128 - free));
        Some(((address & !hosts).to_be_bytes().into(), (address | hosts).to_be_bytes().into()))
    };
    block().ok_or_else(|| not_an_address(field, text))
}

fn addresses(field: &Field, (first, last): (Vec<u8>, Vec<u8>)) -> Query {
    Query::TermRange {
        field: field.name.clone(),
        lower: Bound::Included(first),
        upper: Bound::Included(last),
    }
}

impl Parser<'_> {
    /// The query for a term that has been through the field's analyzer.
    pub(crate) fn word(&mut self, target: Target, term: Vec<u8>) -> Result<Query> {
        if !target.is_string() {
            return self.term(target, &String::from_utf8_lossy(&term).into());
        }
        self.count_clause()?;
        let field = with_values(target, "term")?;
        let similarity = if target.is_scored() { field.similarity } else { Similarity::Boolean };
        Ok(Query::Term(TermQuery { field: field.name.clone(), term, similarity }))
    }

    pub(crate) fn term(&mut self, target: Target, value: &Value) -> Result<Query> {
        if target.is_string() {
            return self.word(target, target.normalize(&text(value)).into_owned().into());
        }
        let Target::Field(_) = target else {
            return self.terms(target, std::slice::from_ref(value));
        };
        self.count_clause()?;
        let field = with_values(target, "term")?;
        if field.kind == FieldType::Ip {
            return Ok(addresses(field, address_block(field, &text(value))?));
        }
        Ok(match field.number_equal(value, &DateOptions::at(self.context.now))? {
            // Alone among numbers, a boolean scores by how rare it is.
            Some((flag, _)) if field.kind == FieldType::Boolean && field.indexed => {
                let term = flag.to_be_bytes().into();
                Query::Term(TermQuery {
                    field: field.name.clone(),
                    term,
                    similarity: field.similarity,
                })
            }
            range => number_range(field, range),
        })
    }

    pub(crate) fn terms(&mut self, target: Target, values: &[Value]) -> Result<Query> {
        self.count_clause()?;
        let texts = values.iter().map(text);
        let field = match target {
            _ if values.is_empty() => return Ok(Query::None),
            Target::Id => return Ok(Query::Ids(texts.map(Into::into).collect())),
            Target::Index => {
                return Ok(everything_if(
                    texts.clone().any(|name| wildcard_match(&name, self.context.index)),
                ));
            }
            Target::Field(_) => with_values(target, "terms")?,
        };
        if target.is_string() {
            let terms = texts.map(|text| target.normalize(&text).into_owned().into()).collect();
            return Ok(Query::TermSet { field: field.name.clone(), terms });
        }
        // Some values stand for a range: a block of addresses, or a date without its time.
        let mut clauses = Vec::new();
        if field.kind == FieldType::Ip {
            let mut terms = Vec::new();
            for text in texts {
                match address_block(field, &text)? {
                    (first, last) if first == last => terms.push(first),
                    block => clauses.push(addresses(field, block)),
                }
            }
            clauses.push(Query::TermSet { field: field.name.clone(), terms });
        } else {
            let (mut numbers, dates) = (Vec::new(), DateOptions::at(self.context.now));
            for value in values {
                match field.number_equal(value, &dates)? {
                    Some((min, max)) if min == max => numbers.push(min),
                    range => clauses.extend(range.map(|range| number_range(field, Some(range)))),
                }
            }
            numbers.sort_unstable();
            numbers.dedup();
            clauses.push(Query::NumberSet { field: field.name.clone(), values: numbers.into() });
        }
        (1..clauses.len()).try_for_each(|_| self.count_clause())?;
        Ok(Query::ConstantScore(Box::new(Query::any(clauses))))
    }

    /// The bits of each value are those of a signed integer.
    pub(crate) fn integers(&mut self, target: Target, bitmap: &RoaringTreemap) -> Result<Query> {
        let holds_integers =
            matches!(target, Target::Field(field) if field.kind.integer_range().is_some());
        let field = target.searched("bitmap", holds_integers)?.name.clone();
        let mut values: Vec<u64> =
            bitmap.iter().map(|value| encode_i64(value.cast_signed())).collect();
        let negative_from = values.partition_point(|&value| value >= encode_i64(0));
        values.rotate_left(negative_from);
        Ok(Query::NumberSet { field, values: values.into() })
    }

    pub(crate) fn range(&mut self, target: Target, range: &Range) -> Result<Query> {
        self.count_clause()?;
        let field = with_values(target, "range")?;
        let mut dates = DateOptions::at(self.context.now);
        dates.format = range.format.map(DateFormat::new).transpose()?;
        if let Some(zone) = range.time_zone {
            dates.zone = parse_zone(zone)?;
        }
        if field.kind.is_number() {
            return Ok(number_range(field, field.number_range(range.lower, range.upper, &dates)?));
        }
        let bound = |bound: QueryBound| {
            let Some((text, included)) = bound.map(|(value, included)| (text(value), included))
            else {
                return Ok::<_, Error>(Bound::Unbounded);
            };
            let term = match field.kind {
                FieldType::Ip => {
                    parse_ip(&text).ok_or_else(|| not_an_address(field, &text))?.into()
                }
                _ => target.normalize(&text).into_owned().into(),
            };
            Ok(if included { Bound::Included(term) } else { Bound::Excluded(term) })
        };
        Ok(Query::TermRange {
            field: field.name.clone(),
            lower: bound(range.lower)?,
            upper: bound(range.upper)?,
        })
    }

    /// The first instant of a date in a field's format, in milliseconds since the epoch.
    pub(crate) fn date(&self, target: Target, value: &Value) -> Result<i64> {
        let dates = DateOptions::at(self.context.now);
        let range = with_values(target, "date")?.number_range(Some((value, true)), None, &dates)?;
        Ok(range.map_or(i64::MAX, |(first, _)| decode_i64(first)))
    }
}
