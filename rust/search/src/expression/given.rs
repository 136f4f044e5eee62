//! Expressions over rows that the caller has, such as the groups of a SQL statement.

use serde_json::Value;
use shoal_base::cancel;
use shoal_index::WINDOW;
use shoal_mapping::FieldType;
use shoal_query::expression::Tree;

use super::kernel::{Out, Vector};
use super::{Evaluator, Expression, Type};
use crate::Result;
use crate::columnar::{Rows, Strings};
use crate::error::refuse;

/// For each row, the value of each expression. `{"column": n}` reads the row's nth value, which
/// is of the nth of `types`. Dates are milliseconds since the epoch.
pub fn evaluate(
    expressions: &[Value],
    types: &[String],
    rows: &[Vec<Value>],
) -> Result<Vec<Vec<Value>>> {
    let types = types.iter().map(|name| field_type(name)).collect::<Result<Vec<_>>>()?;
    let expressions =
        expressions.iter().map(|json| Expression::new(&Tree::over_columns(json, &types)?));
    let expressions = expressions.collect::<Result<Vec<_>>>()?;
    let mut results = vec![Vec::with_capacity(expressions.len()); rows.len()];
    for (rows, results) in rows.chunks(WINDOW).zip(results.chunks_mut(WINDOW)) {
        let strings = &mut Strings::default();
        let columns = types.iter().enumerate();
        let columns = columns.map(|(at, kind)| column(rows, at, Type::of(kind), strings));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let block = Rows { docs: &vec![0; rows.len()], consecutive: false };
        for expression in &expressions {
            let mut evaluator = Evaluator::new(expression, &[]);
            evaluator.supply(&columns);
            let Vector { cells, valid } = evaluator.all(block, strings)?;
            for (row, (&cell, valid)) in results.iter_mut().zip(cells.iter().zip(valid)) {
                cancel::check();
                row.push(if *valid { json(cell, expression.kind, strings) } else { Value::Null });
            }
        }
    }
    Ok(results)
}

fn field_type(name: &str) -> Result<FieldType> {
    Ok(match name {
        "boolean" => FieldType::Boolean,
        "long" => FieldType::Long,
        "unsigned_long" => FieldType::UnsignedLong,
        "double" => FieldType::Double,
        "date" => FieldType::Date(Default::default()),
        "keyword" => FieldType::Keyword,
        _ => refuse!(
            "[{name}] is not a type: use boolean, long, unsigned_long, double, date or keyword"
        ),
    })
}

fn column(rows: &[Vec<Value>], at: usize, kind: Type, strings: &mut Strings) -> Result<Vector> {
    let mut column = Vector::default();
    for row in rows {
        let whole = |number: f64| (number.fract() == 0.0).then_some(number as i64);
        let value: Option<Out> = row.get(at).and_then(|value| match (value, kind) {
            (Value::Null, _) => Some(Out::Null),
            (_, Type::Boolean) => value.as_bool().map(Out::from),
            (_, Type::Double) => value.as_f64().map(Out::from),
            (_, Type::Unsigned) => value.as_u64().map(Out::from),
            (_, Type::Text) => value.as_str().map(Out::from),
            _ => value.as_i64().or_else(|| whole(value.as_f64()?)).map(Out::from),
        });
        let Some(value) = value else {
            refuse!("a row has no value of type [{kind:?}] in column {at}")
        };
        let cell = value.cell(strings)?;
        column.cells.push(cell.unwrap_or(0));
        column.valid.push(cell.is_some());
    }
    Ok(column)
}

fn json(cell: u64, kind: Type, strings: &Strings) -> Value {
    match kind {
        Type::Boolean => (cell != 0).into(),
        Type::Double => f64::from_bits(cell).into(),
        Type::Unsigned => cell.into(),
        Type::Text => String::from_utf8_lossy(strings.get(cell)).into(),
        _ => (cell as i64).into(),
    }
}
