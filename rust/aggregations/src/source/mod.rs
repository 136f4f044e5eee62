//! Value sources: a field or an expression, read for a block of documents at a time.
//!
//! Values are the codes of [`shoal_search::columnar`]. A string has one code in all of a shard's
//! segments, so buckets never need merging within a shard.

mod reader;

use std::sync::Arc;

pub(crate) use reader::Reader;
use serde_json::Value;
use shoal_mapping::{FieldType, decode_f64, decode_i64, encode_i64, parse_ip};
use shoal_query::expression::Tree;
use shoal_query::{Options, scalar_text};
use shoal_search::calendar::Zone;
use shoal_search::expression::{Expression, Type};

use crate::Result;
use crate::error::refuse;
use crate::format::Format;
use crate::part::Key;
use crate::request::Scope;

/// How a code is to be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Long,
    Double,
    Bytes,
}

impl Kind {
    /// The number that a code stands for.
    #[inline]
    pub fn number(self, code: u64) -> f64 {
        if self == Self::Long { decode_i64(code) as f64 } else { decode_f64(code) }
    }
}

/// What an aggregation can work on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Any field with a column: the values are counted, and never shown.
    Presence,
    Keys,
    Numbers,
    /// Numbers, shown as dates unless they are something else already.
    Dates,
}

pub(crate) enum Origin {
    Unmapped,
    /// With whether its whole numbers are to be read as fractions.
    Field(Arc<str>, bool),
    Expression(Expression),
}

pub(crate) struct Source {
    pub origin: Origin,
    pub kind: Kind,
    /// What documents without a value count as.
    pub missing: Option<Key>,
    pub format: Format,
    /// Whether the values were rounded to 32 bits when they were indexed.
    pub single_precision: bool,
}

impl Source {
    fn new(origin: Origin, kind: Kind, format: Format) -> Self {
        Self { origin, kind, missing: None, format, single_precision: false }
    }

    /// Reads `field` or `expression`, with `missing`, `format`, `time_zone` and `value_type`.
    pub fn parse(options: &mut Options, scope: &mut Scope, needs: Needs) -> Result<Self> {
        let owner = options.owner;
        if options.get("script").is_some() {
            refuse!(
                "[{owner}] does not support [script]: index the value as a field, or compute it with [expression]"
            );
        }
        let mut source = match (options.text("field")?, options.get("expression")) {
            (Some(name), None) => Self::field(&name, scope, owner, needs)?,
            (None, Some(json)) => {
                let tree = Tree::parse(json, scope.context, |query| scope.filter(query))?;
                scope.mapped &= tree.is_mapped();
                Self::expression(&tree)?
            }
            _ => refuse!("[{owner}] needs either a [field] or an [expression]"),
        };
        let missing = options.get("missing");
        let hint = value_type(options)?;
        if matches!(source.origin, Origin::Unmapped) {
            (source.kind, source.format) = match (needs, hint, missing) {
                (Needs::Dates, ..) => (Kind::Long, Format::date()),
                (_, Some(hint), _) => hint,
                (Needs::Numbers, ..) => (Kind::Double, Format::Raw),
                (_, _, Some(Value::Number(number))) if number.is_i64() => (Kind::Long, Format::Raw),
                (_, _, Some(Value::Number(_))) => (Kind::Double, Format::Raw),
                _ => (Kind::Bytes, Format::Raw),
            };
        } else if hint
            .is_some_and(|(kind, _)| (kind == Kind::Bytes) != (source.kind == Kind::Bytes))
        {
            refuse!("the [value_type] of [{owner}] is not that of its field");
        }
        if matches!(needs, Needs::Numbers | Needs::Dates) && source.kind == Kind::Bytes {
            refuse!("[{owner}] needs numbers or dates, but was given text");
        }
        if needs == Needs::Dates && matches!(source.format, Format::Raw) {
            source.format = Format::date();
        }
        let zone = options.text("time_zone")?.map(|name| Zone::new(&name)).transpose()?;
        source.format =
            source.format.with(options.text("format")?.as_deref(), zone, source.kind)?;
        if let Some(missing) = missing {
            source.set_missing(missing, scope.context.now)?;
        }
        Ok(source)
    }

    pub fn field(name: &str, scope: &mut Scope, owner: &str, needs: Needs) -> Result<Self> {
        if name == "_index" {
            return Self::expression(&Tree::Plain(scope.context.index.into()));
        }
        if matches!(name, "_id" | "_source") {
            refuse!("[{owner}] cannot read [{name}]: copy it into a field of its own");
        }
        let Some(field) = scope.context.mapping.field(name) else {
            scope.mapped = false;
            return Ok(Self::new(Origin::Unmapped, Kind::Bytes, Format::Raw));
        };
        let (kind, format) = match &field.kind {
            FieldType::Text if !field.doc_values => refuse!(
                "[{owner}] cannot read the text field [{name}], which has no column: use a keyword field, such as [{name}.keyword]"
            ),
            _ if !field.doc_values => {
                refuse!("[{owner}] cannot read [{name}], whose [doc_values] are off")
            }
            FieldType::GeoPoint if needs != Needs::Presence => {
                refuse!("[{owner}] cannot read [{name}], which is of type [geo_point]")
            }
            FieldType::Text | FieldType::Keyword | FieldType::Wildcard => {
                (Kind::Bytes, Format::Raw)
            }
            FieldType::Binary => (Kind::Bytes, Format::Binary),
            FieldType::Ip => (Kind::Bytes, Format::Ip),
            FieldType::Boolean => (Kind::Long, Format::Boolean),
            FieldType::Date(format) => (Kind::Long, Format::date_as(format.clone())),
            FieldType::Double
            | FieldType::Float
            | FieldType::HalfFloat
            | FieldType::ScaledFloat(_) => (Kind::Double, Format::Raw),
            _ => (Kind::Long, Format::Raw),
        };
        if kind == Kind::Bytes && matches!(needs, Needs::Numbers | Needs::Dates) {
            refuse!(
                "[{owner}] needs numbers or dates, but [{name}] is of type [{}]",
                field.kind.name()
            );
        }
        let single_precision = matches!(field.kind, FieldType::Float);
        Ok(Self {
            single_precision,
            ..Self::new(Origin::Field(field.name.clone(), false), kind, format)
        })
    }

    fn expression(tree: &Tree) -> Result<Self> {
        let expression = Expression::new(tree)?;
        let (kind, format) = match expression.kind() {
            Type::Null => return Ok(Self::new(Origin::Unmapped, Kind::Bytes, Format::Raw)),
            Type::Boolean => (Kind::Long, Format::Boolean),
            Type::Long => (Kind::Long, Format::Raw),
            Type::Double => (Kind::Double, Format::Raw),
            Type::Date => (Kind::Long, Format::date()),
            Type::Text => (Kind::Bytes, Format::Raw),
        };
        Ok(Self::new(Origin::Expression(expression), kind, format))
    }

    /// Whether no document can have a value.
    pub fn is_empty(&self) -> bool {
        matches!(self.origin, Origin::Unmapped) && self.missing.is_none()
    }

    fn set_missing(&mut self, missing: &Value, now: i64) -> Result<()> {
        let key = self.key(missing, now)?;
        if self.kind == Kind::Long && matches!(key, Key::Double(_)) {
            let Origin::Field(_, convert) = &mut self.origin else {
                refuse!("[missing] must be a whole number here, not [{missing}]");
            };
            (*convert, self.kind) = (true, Kind::Double);
        }
        self.missing = Some(key);
        Ok(())
    }

    /// Reads a value of the request as one of this source's. A fraction stays one, even if the
    /// source has whole numbers.
    pub fn key(&self, value: &Value, now: i64) -> Result<Key> {
        let Some(text) = scalar_text(value) else { refuse!("[{value}] is not a plain value") };
        Ok(match (&self.format, self.kind) {
            (Format::Ip, _) => match parse_ip(&text) {
                Some(address) => Key::Bytes(address.into()),
                None => refuse!("[{text}] is not an IP address"),
            },
            (_, Kind::Bytes) => Key::Bytes(text.as_bytes().into()),
            (format, kind) => match (value.as_i64().or_else(|| format.whole(&text)), kind) {
                (Some(whole), Kind::Long) => Key::Long(whole),
                _ => match format.read(value, now)? {
                    number if kind == Kind::Long && number.fract() == 0.0 => {
                        Key::Long(number as i64)
                    }
                    number => Key::double(number),
                },
            },
        })
    }
}

/// The code of a key that is a number.
pub(crate) fn number_code(key: &Key) -> Option<u64> {
    match *key {
        Key::Long(value) => Some(encode_i64(value)),
        Key::Double(code) => Some(code),
        _ => None,
    }
}

fn value_type(options: &mut Options) -> Result<Option<(Kind, Format)>> {
    let Some(name) = options.text("value_type")? else { return Ok(None) };
    Ok(Some(match &*name {
        "string" => (Kind::Bytes, Format::Raw),
        "ip" => (Kind::Bytes, Format::Ip),
        "long" | "integer" | "short" | "byte" => (Kind::Long, Format::Raw),
        "double" | "float" | "number" | "numeric" => (Kind::Double, Format::Raw),
        "boolean" => (Kind::Long, Format::Boolean),
        "date" => (Kind::Long, Format::date()),
        other => refuse!(
            "[{other}] is not a [value_type]: use string, long, double, date, boolean or ip"
        ),
    }))
}
