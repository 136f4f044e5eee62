//! Expressions over the rows of a table, such as the groups of a SQL statement.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use shoal_base::cancel;
use shoal_index::WINDOW;
use shoal_mapping::FieldType;
use shoal_query::expression::Tree;

use super::kernel::Vector;
use super::{Evaluator, Expression, Operation, Type};
use crate::Result;
use crate::columnar::{Rows, Strings};
use crate::error::refuse;
use crate::table::{Cell, Cells, CellsBuilder, Table};

/// A table with a column for each expression. `{"column": n}` reads the nth column of `table`,
/// which is of the nth of `types`. Dates are milliseconds since the epoch.
pub fn evaluate(expressions: &[Value], types: &[String], table: &Table) -> Result<Table> {
    let types = types.iter().map(|name| field_type(name)).collect::<Result<Vec<_>>>()?;
    let compute = |json| {
        let expression = Expression::new(&Tree::over_columns(json, &types)?)?;
        match expression.operation {
            Operation::Column(place) => Ok(table.columns()[place].clone()),
            _ => computed(&expression, &types, table).map(Arc::new),
        }
    };
    Ok(Table::new(table.rows(), expressions.iter().map(compute).collect::<Result<_>>()?))
}

fn computed(expression: &Expression, types: &[FieldType], table: &Table) -> Result<Cells> {
    let mut results = CellsBuilder::default();
    for start in (0..table.rows()).step_by(WINDOW) {
        let (rows, strings) = (start..table.rows().min(start + WINDOW), &mut Strings::default());
        let mut evaluator = Evaluator::new(expression, &[]);
        evaluator.supply(&mut |at| {
            vector(&table.columns()[at], rows.clone(), Type::of(&types[at]), strings)
        })?;
        let block = Rows { docs: &vec![0; rows.len()], consecutive: false };
        let Vector { cells, valid } = evaluator.all(block, strings)?;
        for (&word, &valid) in cells.iter().zip(valid) {
            results.push(if valid { cell(word, expression.kind, strings) } else { Cell::Null });
        }
    }
    Ok(results.finish())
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

fn vector(cells: &Cells, rows: Range<usize>, kind: Type, strings: &mut Strings) -> Result<Vector> {
    cancel::check_for(rows.len());
    let mut vector = Vector::default();
    for cell in rows.map(|row| cells.get(row)) {
        vector.valid.push(cell != Cell::Null);
        vector.cells.push(match (cell, kind, cell.number()) {
            (Cell::Null, ..) => 0,
            (Cell::Boolean(flag), Type::Boolean, _) => flag.into(),
            (_, Type::Double, Some(number)) => number.to_bits(),
            (Cell::Long(number), Type::Long | Type::Date, _)
            | (Cell::Long(number @ 0..), Type::Unsigned, _) => number as u64,
            (Cell::Unsigned(number), Type::Unsigned, _) => number,
            (Cell::Text(text), Type::Text, _) => strings.intern(text)?,
            _ => refuse!("a row has a value that is not of type [{kind:?}]"),
        });
    }
    Ok(vector)
}

#[inline]
fn cell(word: u64, kind: Type, strings: &Strings) -> Cell<'_> {
    match kind {
        Type::Null => Cell::Null,
        Type::Boolean => Cell::Boolean(word != 0),
        Type::Long | Type::Date => Cell::Long(word as i64),
        Type::Unsigned => Cell::unsigned(word),
        Type::Double => Cell::double(f64::from_bits(word)),
        Type::Text => Cell::Text(strings.get(word)),
    }
}
