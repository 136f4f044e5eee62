//! Expressions with their names resolved against a mapping. They are typed where they are run.
//!
//! An expression is JSON: a plain value, `{"field": name}`, or `{function: [arguments]}`.

use std::fmt::{self, Display, Formatter};

use std::sync::Arc;

use serde_json::Value;
use shoal_base::one_or_many;
use shoal_mapping::{FieldType, Storage, ValueKind};

use crate::fingerprint::Fingerprinter;
use crate::function_score::Failure;
use crate::kind::CompoundQuery;
use crate::{Context, Error, Field, Parser, Query, Result, Role};

/// Parsing and evaluating recurse.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Plain(Value),
    /// A field that the index lacks.
    Unmapped,
    /// A field's column. If `lenient`, the least of several values stands for them; if not, several
    /// are an error.
    Field {
        name: Field,
        kind: FieldType,
        lenient: bool,
    },
    Source(SourceField),
    Id,
    /// A value of rows that the caller gives, by its place in them.
    Column(usize, FieldType),
    /// A query, by its place among those that are kept beside the tree.
    Matches(usize),
    Call(String, Vec<Tree>),
}

/// The rows for which an expression is true.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpressionQuery {
    pub tree: Tree,
    pub filters: Vec<Query>,
    pub failure: Failure,
}

/// A field that is read from the stored source.
#[derive(Clone)]
pub struct SourceField {
    pub field: Arc<shoal_mapping::Field>,
    /// Whether the first of several values stands for them.
    pub lenient: bool,
    /// Whether the index keeps the source. If not, no row can be read.
    pub kept: bool,
}

impl PartialEq for SourceField {
    fn eq(&self, other: &Self) -> bool {
        (&self.field.name, self.lenient) == (&other.field.name, other.lenient)
    }
}

impl fmt::Debug for SourceField {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.field.name)
    }
}

/// Reads `{name: body}`, unless it is the call of a function.
type Leaves<'a> = &'a mut dyn FnMut(&str, &Value) -> Result<Option<Tree>>;

impl Tree {
    /// An expression over an index. `keep` parses and keeps a query in it, and gives its place.
    pub fn parse(
        json: &Value,
        context: &Context,
        mut keep: impl FnMut(&Value) -> Result<usize>,
    ) -> Result<Self> {
        Self::parse_at(json, 0, &mut |name, body| match (name, body) {
            ("field", Value::String(field)) => Self::field(field, false, context).map(Some),
            ("first_value", Value::String(field)) => Self::field(field, true, context).map(Some),
            ("source", Value::String(field)) => Self::source(field, false, context).map(Some),
            ("first_source", Value::String(field)) => Self::source(field, true, context).map(Some),
            ("matches", query) => Ok(Some(Self::Matches(keep(query)?))),
            _ => Ok(None),
        })
    }

    /// An expression over rows of these types, which it reads by `{"column": place}`.
    pub fn over_columns(json: &Value, types: &[FieldType]) -> Result<Self> {
        Self::parse_at(json, 0, &mut |name, body| match (name, body.as_u64()) {
            ("column", Some(place)) if place < types.len() as u64 => {
                Ok(Some(Self::Column(place as usize, types[place as usize].clone())))
            }
            ("column" | "field" | "first_value" | "source" | "first_source" | "matches", _) => {
                Err(Error::Argument(format!("these rows have no [{name}] {body}")))
            }
            _ => Ok(None),
        })
    }

    fn parse_at(json: &Value, depth: usize, leaves: Leaves) -> Result<Self> {
        let (name, body) = match json {
            Value::Object(entries) if entries.len() == 1 => {
                entries.iter().next().expect("one entry")
            }
            Value::Object(_) | Value::Array(_) => {
                let reason = "an [expression] is a plain value, or an object with one key, \
                              which names a function";
                return Err(Error::Argument(reason.into()));
            }
            plain => return Ok(Self::Plain(plain.clone())),
        };
        if depth >= MAX_DEPTH {
            let reason = format!("an [expression] may be nested {MAX_DEPTH} deep at most");
            return Err(Error::Argument(reason));
        }
        if let Some(leaf) = leaves(name, body)? {
            return Ok(leaf);
        }
        let arguments =
            one_or_many(body).iter().map(|argument| Self::parse_at(argument, depth + 1, leaves));
        Ok(Self::Call(name.clone(), arguments.collect::<Result<_>>()?))
    }

    fn source(name: &str, lenient: bool, context: &Context) -> Result<Self> {
        match context.mapping.field(name) {
            _ if name == "_id" => Ok(Self::Id),
            None => Ok(Self::Unmapped),
            Some(field) if field.nested_path.is_some() => Err(Error::Argument(format!(
                "an [expression] cannot read the [source] of [{name}], which is nested"
            ))),
            Some(field) => {
                let kept = context.mapping.keeps_source_of(field);
                Ok(Self::Source(SourceField { field: Arc::new(field.clone()), lenient, kept }))
            }
        }
    }

    fn field(name: &str, lenient: bool, context: &Context) -> Result<Self> {
        let problem = match (name, context.mapping.field(name)) {
            ("_index", _) => return Ok(Self::Plain(context.index.into())),
            ("_id" | "_source", _) => "it has no column",
            (_, None) => return Ok(Self::Unmapped),
            (_, Some(field)) => match field.kind.value_kind() {
                kind if kind != ValueKind::String && !kind.has_arithmetic() => {
                    &format!("it has no values of type {}", field.kind.name())
                }
                _ if field.doc_values => {
                    let (name, kind) = (field.name.clone(), field.kind.clone());
                    return Ok(Self::Field { name, kind, lenient });
                }
                _ if field.kind.storage() == Storage::Tokens => {
                    "it is text, so use a keyword field"
                }
                _ => "its [doc_values] are off",
            },
        };
        Err(Error::Argument(format!("an [expression] cannot read [{name}]: {problem}")))
    }

    /// Whether the index has every field that the expression reads.
    pub fn is_mapped(&self) -> bool {
        match self {
            Self::Unmapped => false,
            Self::Call(_, arguments) => arguments.iter().all(Self::is_mapped),
            _ => true,
        }
    }
}

impl Parser<'_> {
    /// Reads the body of an `expression` query.
    pub(crate) fn expression(&mut self, json: &Value) -> Result<Query> {
        let (context, mut filters) = (self.context, Vec::new());
        let tree = Tree::parse(json, &context, |query| {
            filters.push(self.query(query)?);
            Ok(filters.len() - 1)
        })?;
        let failure = Failure::default();
        Ok(Query::Expression(Box::new(ExpressionQuery { tree, filters, failure })))
    }
}

impl CompoundQuery for ExpressionQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, _state: &mut Fingerprinter) {}

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        self.filters.iter().map(|filter| (filter, Role::Condition))
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        self.filters.iter_mut().map(|filter| (filter, Role::Condition))
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        self.simplify_clauses(scoring);
        None
    }

    fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }
}

impl Display for ExpressionQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("Expression")
    }
}
