//! Conversions between types. One that makes no sense for a value is an error.

use shoal_base::DateFormat;
use shoal_base::calendar::Zone;

use super::Type::{self, Boolean, Date, Double, Long, Null, Text, Unsigned};
use super::kernel::{Out, Vector};
use super::{Call, Expression, Operation, dates};
use crate::Result;
use crate::columnar::Strings;
use crate::error::refuse;

pub(super) fn function(call: &mut Call) -> Result<Option<Expression>> {
    if call.name != "cast" {
        return Ok(None);
    }
    let zone = call.setting(2)?.map(|name| Zone::new(&name)).transpose()?;
    let to = match call.setting(1)?.as_deref() {
        Some("boolean") => Boolean,
        Some("long") => Long,
        Some("unsigned_long") => Unsigned,
        Some("double") => Double,
        Some("date") => Date,
        Some("keyword") => Text,
        _ => {
            refuse!(
                "[cast] takes a value and then a type: boolean, long, unsigned_long, double, date or keyword"
            )
        }
    };
    let value = call.take(&[call.common()])?.remove(0);
    cast(value, to, zone).map(Some)
}

pub(super) fn cast(value: Expression, to: Type, zone: Option<Zone>) -> Result<Expression> {
    let (from, zone, format) =
        (value.kind, zone.unwrap_or_else(Zone::utc).rules, DateFormat::default());
    if from == to || matches!((from, to), (Null, _) | (Boolean | Long | Date, Long | Date)) {
        return Ok(Expression { kind: to, ..value });
    }
    let call = &mut Call { name: "cast", arguments: vec![value] };
    let converted = match (from, to) {
        (Text, Boolean) => call.strict(&[from], to, |row| {
            read(row.text(0), |text| text.to_lowercase().parse::<bool>().ok())
        }),
        (Text, Long) => {
            call.strict(&[from], to, |row| read(row.text(0), |text| text.parse::<i64>().ok()))
        }
        (Text, Unsigned) => {
            call.strict(&[from], to, |row| read(row.text(0), |text| text.parse::<u64>().ok()))
        }
        (Text, Double) => {
            call.strict(&[from], to, |row| read(row.text(0), |text| text.parse::<f64>().ok()))
        }
        (Text, _) => call.strict(&[from], to, move |row| dates::parse(&format, row.text(0), &zone)),
        (Boolean, Text) => call.strict(&[from], to, |row| (row.long(0) != 0).to_string()),
        (Date, Text) => call.strict(&[from], to, move |row| format.format(row.long(0), &zone)),
        (Double, Text) => call.strict(&[from], to, |row| float(row.double(0))),
        (Unsigned, Text) => call.strict(&[from], to, |row| row.unsigned(0).to_string()),
        (_, Text) => call.strict(&[from], to, |row| row.long(0).to_string()),
        (_, Boolean) => call.strict(&[from], to, |row| row.long(0) != 0),
        (Unsigned, Double) => call.strict(&[from], to, |row| row.unsigned(0) as f64),
        (Unsigned, _) => {
            call.strict(&[from], to, |row| Out::checked(i64::try_from(row.unsigned(0)).ok()))
        }
        (Double, Unsigned) => call.strict(&[from], to, |row| {
            Out::checked(u64::try_from(row.double(0).round() as i128).ok())
        }),
        (_, Unsigned) => {
            call.strict(&[from], to, |row| Out::checked(u64::try_from(row.long(0)).ok()))
        }
        (Double, _) => call.strict(&[from], to, |row| {
            let whole = row.double(0).round();
            Out::checked((whole.abs() < i64::MAX as f64).then_some(whole as i64))
        }),
        _ => call.strict(&[from], to, |row| row.long(0) as f64),
    };
    fold(converted?)
}

fn read<T: Into<Out>>(text: &str, parse: impl Fn(&str) -> Option<T>) -> Out {
    parse(text.trim())
        .map_or_else(|| Out::Fault(format!("[{text}] cannot be cast to that type")), Into::into)
}

/// Converts a literal now, so that it is still one.
fn fold(cast: Expression) -> Result<Expression> {
    let (Operation::Strict(kernel), Operation::Literal(value)) =
        (&cast.operation, &cast.arguments[0].operation)
    else {
        return Ok(cast);
    };
    let strings = &mut Strings::default();
    let cell = value.clone().cell(strings)?;
    let mut out = Vector { cells: vec![0], valid: vec![cell.is_some()] };
    kernel.run(&[&[cell.unwrap_or(0)]], &mut out, strings, &mut Default::default())?;
    let value = out.valid[0].then(|| match cast.kind {
        Text => String::from_utf8_lossy(strings.get(out.cells[0])).into_owned().into(),
        _ => Out::Cell(out.cells[0]),
    });
    Ok(Expression::literal(cast.kind, value.into()))
}

/// A float as Elasticsearch spells it: `5.0`, `0.25`, `1.0E7`.
pub fn float(value: f64) -> String {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return format!("{value:?}");
    }
    let text = format!("{value:E}");
    if text.contains('.') { text } else { text.replacen('E', ".0E", 1) }
}
