//! Expressions over columns, typed when they are parsed and evaluated a block at a time.
//!
//! An expression is JSON: a plain value, `{"field": name}`, or `{function: [arguments]}`. NULL
//! follows SQL's rules. The functions that are NULL whenever an argument is are `kernel`s, listed
//! in `numbers`, `texts`, `dates` and `cast`; `evaluate` has the others.

mod cast;
mod dates;
mod evaluate;
mod kernel;
mod logic;
mod numbers;
mod texts;

use std::sync::Arc;

pub(crate) use evaluate::Evaluator;
use kernel::{Kernel, Out, Row};
use serde_json::Value;
use shoal_query::one_or_many;

use crate::Result;
use crate::error::refuse;
use crate::format::Format;
use crate::request::Scope;
use crate::source::{Kind, Needs, Origin, Source};

/// Parsing and evaluating recurse.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    /// Of the NULL literal, and of a field that the index lacks. It passes for any other.
    Null,
    Boolean,
    Long,
    Double,
    /// Milliseconds since the epoch.
    Date,
    Text,
}

pub(crate) struct Expression {
    kind: Type,
    operation: Operation,
    arguments: Vec<Expression>,
}

enum Operation {
    Literal(Out),
    /// With whether the least of several values stands for them. If not, they are an error.
    Field(Arc<str>, bool),
    /// By its place among the request's filters.
    Matches(usize),
    /// Conditions and results by turns, and last the result if none holds.
    Case,
    Coalesce,
    /// The value of any argument that settles the result: false for AND, true for OR.
    Connective(bool),
    IsNull,
    Strict(Kernel),
}

/// A function with its parsed arguments, on its way to becoming an expression.
struct Call<'a> {
    name: &'a str,
    arguments: Vec<Expression>,
}

impl Expression {
    pub fn parse(tree: &Value, scope: &mut Scope) -> Result<Self> {
        Self::parse_at(tree, scope, 0)
    }

    fn parse_at(tree: &Value, scope: &mut Scope, depth: usize) -> Result<Self> {
        let (name, body) = match tree {
            Value::Null => return Ok(Self::literal(Type::Null, Out::Null)),
            Value::Bool(value) => return Ok(Self::literal(Type::Boolean, Out::from(*value))),
            Value::String(text) => return Ok(Self::text(text)),
            Value::Number(number) => {
                return Ok(match number.as_i64() {
                    Some(whole) => Self::literal(Type::Long, whole.into()),
                    None => Self::literal(Type::Double, number.as_f64().into()),
                });
            }
            Value::Object(entries) if entries.len() == 1 => {
                entries.iter().next().expect("one entry")
            }
            _ => refuse!(
                "an [expression] is a plain value, or an object with one key, which names a function"
            ),
        };
        if depth >= MAX_DEPTH {
            refuse!("an [expression] may be nested {MAX_DEPTH} deep at most");
        }
        match (name.as_str(), body) {
            ("field", Value::String(field)) => return Self::field(field, false, scope),
            ("first_value", Value::String(field)) => return Self::field(field, true, scope),
            ("matches", query) => {
                return Ok(Self::new(
                    Type::Boolean,
                    Operation::Matches(scope.filter(query)?),
                    Vec::new(),
                ));
            }
            _ => {}
        }
        let arguments = one_or_many(body).iter().map(|it| Self::parse_at(it, scope, depth + 1));
        let mut call = Call { name, arguments: arguments.collect::<Result<_>>()? };
        for family in
            [logic::function, numbers::function, texts::function, dates::function, cast::function]
        {
            if let Some(expression) = family(&mut call)? {
                return Ok(expression);
            }
        }
        refuse!("[{name}] is not a function of an [expression]")
    }

    fn field(name: &str, lenient: bool, scope: &mut Scope) -> Result<Self> {
        let source = Source::field(name, scope, "expression", Needs::Keys)?;
        let kind = match (source.kind, &source.format) {
            (_, Format::Ip | Format::Binary) => {
                refuse!("an [expression] cannot read [{name}], an ip or binary field")
            }
            (_, Format::Boolean) => Type::Boolean,
            (_, Format::Date(..)) => Type::Date,
            (Kind::Long, _) => Type::Long,
            (Kind::Double, _) => Type::Double,
            (Kind::Bytes, _) => Type::Text,
        };
        Ok(match source.origin {
            Origin::Unmapped => Self::literal(Type::Null, Out::Null),
            Origin::Field(name, _) => Self::new(kind, Operation::Field(name, lenient), Vec::new()),
            Origin::Expression(expression) => expression,
        })
    }

    fn new(kind: Type, operation: Operation, arguments: Vec<Self>) -> Self {
        Self { kind, operation, arguments }
    }

    fn literal(kind: Type, value: Out) -> Self {
        Self::new(kind, Operation::Literal(value), Vec::new())
    }

    pub fn text(text: &str) -> Self {
        Self::literal(Type::Text, text.into())
    }

    /// How its values are read and shown, unless it is always NULL and of no type.
    pub fn output(&self) -> Option<(Kind, Format)> {
        Some(match self.kind {
            Type::Null => return None,
            Type::Boolean => (Kind::Long, Format::Boolean),
            Type::Long => (Kind::Long, Format::Raw),
            Type::Double => (Kind::Double, Format::Raw),
            Type::Date => (Kind::Long, Format::date()),
            Type::Text => (Kind::Bytes, Format::Raw),
        })
    }

    fn constant_text(&self) -> Option<&str> {
        if let Operation::Literal(Out::Text(text)) = &self.operation { Some(text) } else { None }
    }

    /// Converts as SQL does without being asked: whole numbers to fractions, and literals to dates.
    fn coerce(self, to: Type, function: &str) -> Result<Self> {
        match (self.kind, to) {
            (from, to) if from == to => Ok(self),
            (Type::Null, _) | (Type::Long, Type::Date) => Ok(Self { kind: to, ..self }),
            (Type::Long, Type::Double) => cast::cast(self, to, None),
            (Type::Text, Type::Date) if self.constant_text().is_some() => {
                cast::cast(self, to, None)
            }
            (from, to) => refuse!(
                "[{function}] needs a value of type [{to:?}], but was given one of type [{from:?}]"
            ),
        }
    }
}

/// The type that all of `types` can be coerced to, if there is one.
fn common(types: impl IntoIterator<Item = Type>) -> Type {
    types.into_iter().fold(Type::Null, |all, next| match (all, next) {
        (Type::Null, _) | (Type::Long, Type::Double) | (Type::Long | Type::Text, Type::Date) => {
            next
        }
        _ => all,
    })
}

impl Call<'_> {
    fn common(&self) -> Type {
        common(self.arguments.iter().map(|argument| argument.kind))
    }

    /// Takes the arguments, as these types.
    fn take(&mut self, types: &[Type]) -> Result<Vec<Expression>> {
        if self.arguments.len() != types.len() {
            refuse!("[{}] cannot take that number of arguments", self.name);
        }
        self.arguments.drain(..).zip(types).map(|(it, &to)| it.coerce(to, self.name)).collect()
    }

    /// Takes one or more arguments, all as one type.
    fn take_all(&mut self, kind: Type) -> Result<Vec<Expression>> {
        self.take(&vec![kind; self.arguments.len().max(1)])
    }

    /// Takes out the argument at `at`, a string such as a unit or a pattern, if there are so many.
    fn setting(&mut self, at: usize) -> Result<Option<String>> {
        if at >= self.arguments.len() {
            return Ok(None);
        }
        match self.arguments.remove(at).constant_text() {
            Some(text) => Ok(Some(text.into())),
            None => refuse!(
                "the unit, pattern, type or time zone of [{}] must be a plain string",
                self.name
            ),
        }
    }

    /// Makes a function of `takes`, which is NULL if any of them is.
    fn strict<T: Into<Out>>(
        &mut self,
        takes: &[Type],
        gives: Type,
        function: impl Fn(Row) -> T + Send + Sync + 'static,
    ) -> Result<Expression> {
        let remember = gives == Type::Text || takes.contains(&Type::Text);
        Ok(Expression::new(
            gives,
            Operation::Strict(Kernel::new(function, remember)),
            self.take(takes)?,
        ))
    }
}
