//! The rows of a table as JSON documents.

use jiff::tz::TimeZone;
use shoal_mapping::DateFormat;

use crate::dates::{Moment, Order};
use crate::numbers::{self, Decimal};
use crate::records::{Layout, Records};
use crate::{Documents, Refused, quoted};

/// A cell is read in each of the ways listed, and refused unless those that fit it agree.
pub enum Kind {
    Text,
    Boolean,
    Number {
        whole: bool,
        decimals: Vec<Decimal>,
    },
    /// `format` is the mapping's own, if it has one.
    Date {
        format: Option<DateFormat>,
        orders: Vec<Order>,
    },
}

pub struct Column {
    pub name: String,
    pub kind: Kind,
}

pub struct Converter {
    records: Records,
    /// Each with its key as JSON, and the colon.
    columns: Vec<(String, Column)>,
}

pub fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell that should hold a number, a date or a boolean says that it has none.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    let words = ["", "null", "none", "na", "n/a", "#n/a", "nan", "nat", "\\N", "-", "–", "—"];
    cell.len() <= 4 && !cell.starts_with(|it: char| it.is_ascii_digit()) && is_one_of(cell, &words)
}

/// The one value that all the readings agree on.
pub fn agreed<T: PartialEq>(
    mut readings: impl Iterator<Item = T>,
    unreadable: &'static str,
    ambiguous: &'static str,
) -> Result<T, &'static str> {
    let first = readings.next().ok_or(unreadable)?;
    if readings.all(|it| it == first) { Ok(first) } else { Err(ambiguous) }
}

pub fn read_date(text: &str, orders: &[Order]) -> Result<Moment, &'static str> {
    let readings = Moment::readings(text);
    agreed(
        orders.iter().filter_map(|&order| readings[order as usize]),
        "is not a date; if it is one, give the field a format in the mapping",
        "can be more than one date; say which with --date-order",
    )
}

impl Converter {
    /// `columns` has one for each cell of the header.
    pub fn new(layout: Layout, columns: Vec<Column>) -> Self {
        let keyed = |it: Column| (format!("{}:", serde_json::Value::from(&*it.name)), it);
        Self { records: Records::new(layout), columns: columns.into_iter().map(keyed).collect() }
    }

    /// An empty block is the end.
    pub fn feed(&mut self, block: &[u8]) -> Result<Documents, Refused> {
        let mut out = Documents::default();
        out.data.reserve(2 * block.len());
        let mut scratch = String::new();
        self.records.feed(block, |row| {
            let start = out.data.len();
            match row.cells.and_then(|it| write(&self.columns, it, &mut out.data, &mut scratch)) {
                Ok(()) => out.lines.push(row.line),
                Err(reason) => {
                    out.data.truncate(start);
                    out.refused.push(Refused::new(row.line, reason, row.raw));
                }
            }
        })?;
        Ok(out)
    }
}

fn write(
    columns: &[(String, Column)],
    cells: &[&str],
    out: &mut Vec<u8>,
    scratch: &mut String,
) -> Result<(), String> {
    out.push(b'{');
    for ((key, Column { name, kind }), &cell) in columns.iter().zip(cells) {
        if if let Kind::Text = kind { cell.is_empty() } else { is_missing(cell) } {
            continue;
        }
        out.extend_from_slice(key.as_bytes());
        let fault = |fault| format!("{} in the column [{name}] {fault}", quoted(cell));
        let text = kind.value(cell, scratch).map_err(fault)?;
        match kind {
            Kind::Boolean | Kind::Number { .. } => out.extend_from_slice(text.as_bytes()),
            _ => serde_json::to_writer(&mut *out, text).expect("a string goes to memory"),
        }
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(b"}\n");
    Ok(())
}

impl Kind {
    fn value<'a>(&self, cell: &'a str, scratch: &'a mut String) -> Result<&'a str, &'static str> {
        match self {
            Self::Text => Ok(cell),
            Self::Boolean if is_one_of(cell, &["true", "t", "yes", "y", "1"]) => Ok("true"),
            Self::Boolean if is_one_of(cell, &["false", "f", "no", "n", "0"]) => Ok("false"),
            Self::Boolean => Err("is neither true nor false"),
            Self::Number { .. } if numbers::is_plain(cell) => Ok(cell),
            // As a string, it keeps its zeros in the source and is still indexed as a number.
            Self::Number { .. } if is_code(cell) => {
                *scratch = format!("\"{cell}\"");
                Ok(scratch)
            }
            Self::Number { whole, decimals } => number(cell, *whole, decimals, scratch),
            Self::Date { format: Some(format), orders } => {
                if format.parse(cell, &TimeZone::UTC, false).is_ok() {
                    return Ok(cell);
                }
                *scratch = format.format(read_date(cell, orders)?.millis(), &TimeZone::UTC);
                Ok(scratch)
            }
            Self::Date { format: None, orders } => date(cell, orders, scratch),
        }
    }
}

fn is_code(cell: &str) -> bool {
    let digits = cell.strip_prefix('+').filter(|it| it.len() >= 7).or(cell.strip_prefix('0'));
    digits.is_some_and(|it| it.bytes().all(|it| it.is_ascii_digit()))
}

fn number<'a>(
    cell: &str,
    whole: bool,
    decimals: &[Decimal],
    json: &'a mut String,
) -> Result<&'a str, &'static str> {
    if let [decimal] = decimals {
        numbers::read(cell, *decimal, json).ok_or("is not a number")?;
    } else {
        let reading = |&decimal: &Decimal| numbers::read(cell, decimal, json).map(|_| json.clone());
        let ambiguous = "can be more than one number; say which with --decimal";
        *json = agreed(decimals.iter().filter_map(reading), "is not a number", ambiguous)?;
    }
    if !whole {
        return Ok(json);
    }
    // The field would cut a fraction off, and a spreadsheet's 1.38E+10 has lost its last digits.
    let (digits, fraction) = json.split_once('.').unwrap_or((json, ""));
    let exact = !digits.contains('e') && fraction.bytes().all(|it| it == b'0');
    exact.then_some(digits).ok_or("is not written as a whole number, which the field holds")
}

fn date<'a>(cell: &'a str, orders: &[Order], iso: &'a mut String) -> Result<&'a str, &'static str> {
    let is_shaped = |shape: &str| {
        let fits = |(a, b): (u8, u8)| if b == b'0' { a.is_ascii_digit() } else { a == b };
        cell.len() == shape.len() && cell.bytes().zip(shape.bytes()).all(fits)
    };
    // Other numbers may be seconds or a spreadsheet's days, which would pass for dates of 1970.
    let is_millis = cell.len() >= 12 && numbers::is_plain(cell);
    if is_shaped("0000-00-00T00:00:00Z") || is_shaped("0000") || is_shaped("0000-00") || is_millis {
        return Ok(cell);
    }
    let moment = if is_shaped("00000000") {
        read_date(&[&cell[..4], &cell[4..6], &cell[6..]].join("-"), orders)?
    } else {
        read_date(cell, orders)?
    };
    iso.clear();
    moment.write_iso(iso);
    Ok(iso)
}
