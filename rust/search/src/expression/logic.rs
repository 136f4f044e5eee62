//! Comparisons, connectives and the choices between values.

use std::cmp::Ordering;

use foldhash::HashSet;
use shoal_base::cancel;

use super::kernel::{Kernel, Out, Row};
use super::{Call, Expression, Operation, Type, common};
use crate::Result;
use crate::error::refuse;

pub(super) fn function(call: &mut Call) -> Result<Option<Expression>> {
    let kind = call.common();
    Ok(Some(match call.name {
        "and" | "or" => Expression::node(
            Type::Boolean,
            Operation::Connective(call.name == "or"),
            call.take_all(Type::Boolean)?,
        ),
        "not" => call.strict(&[Type::Boolean], Type::Boolean, |row| row.long(0) == 0)?,
        "is_null" => Expression::node(Type::Boolean, Operation::IsNull, call.take(&[kind])?),
        "coalesce" => Expression::node(kind, Operation::Coalesce, call.take_all(kind)?),
        "case" => case(call)?,
        "in" => is_in(call, kind)?,
        // Equal values have equal cells, whatever their type.
        "eq" => on_cells(Type::Boolean, call.take(&[kind; 2])?, |row| row.long(0) == row.long(1)),
        "ne" => on_cells(Type::Boolean, call.take(&[kind; 2])?, |row| row.long(0) != row.long(1)),
        "lt" | "lte" | "gt" | "gte" => {
            let holds =
                [call.name.starts_with('l'), call.name.ends_with('e'), call.name.starts_with('g')];
            on_cells(Type::Boolean, call.take(&[kind; 2])?, move |row| {
                holds[(compare(kind, row, 0, 1) as i8 + 1) as usize]
            })
        }
        "least" | "greatest" => {
            let better = if call.name == "least" { Ordering::Less } else { Ordering::Greater };
            on_cells(kind, call.take_all(kind)?, move |row| {
                row.long((1..row.len()).fold(0, |best, at| {
                    if compare(kind, row, at, best) == better { at } else { best }
                }))
            })
        }
        _ => return Ok(None),
    }))
}

/// A strict function that is cheaper than remembering its results, even on strings.
fn on_cells<T: Into<Out>>(
    gives: Type,
    arguments: Vec<Expression>,
    function: impl Fn(Row) -> T + Send + Sync + 'static,
) -> Expression {
    Expression::node(gives, Operation::Strict(Kernel::new(function, false, Vec::new())), arguments)
}

#[inline]
fn compare(kind: Type, row: Row, a: usize, b: usize) -> Ordering {
    match kind {
        Type::Text => {
            cancel::check_for(row.bytes(a).len());
            row.bytes(a).cmp(row.bytes(b))
        }
        Type::Double => row.double(a).total_cmp(&row.double(b)),
        Type::Unsigned => row.unsigned(a).cmp(&row.unsigned(b)),
        _ => row.long(a).cmp(&row.long(b)),
    }
}

fn case(call: &mut Call) -> Result<Expression> {
    let count = call.arguments.len();
    if count < 2 {
        refuse!(
            "[case] takes conditions and results by turns, and may end with a result for when none holds"
        );
    }
    let is_condition = |at: usize| at.is_multiple_of(2) && at + 1 < count;
    let kind = common((0..count).filter(|&at| !is_condition(at)).map(|at| call.arguments[at].kind));
    let types: Vec<_> =
        (0..count).map(|at| if is_condition(at) { Type::Boolean } else { kind }).collect();
    Ok(Expression::node(kind, Operation::Case, call.take(&types)?))
}

fn is_in(call: &mut Call, kind: Type) -> Result<Expression> {
    let mut arguments = call.take_all(kind)?;
    let (mut cells, mut texts, mut otherwise) =
        (HashSet::default(), HashSet::default(), Some(false));
    for listed in arguments.split_off(1) {
        match listed.operation {
            Operation::Literal(Out::Cell(cell)) => _ = cells.insert(cell as i64),
            Operation::Literal(Out::Text(text)) => _ = texts.insert(text.into_bytes()),
            Operation::Literal(_) => otherwise = None,
            _ => refuse!("[in] takes an expression and then plain values"),
        }
    }
    Ok(on_cells(Type::Boolean, arguments, move |row| {
        let found = if kind == Type::Text {
            cancel::check_for(row.bytes(0).len());
            texts.contains(row.bytes(0))
        } else {
            cells.contains(&row.long(0))
        };
        if found { Some(true) } else { otherwise }
    }))
}
