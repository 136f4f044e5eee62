//! The rows of a table as JSON documents.

use jiff::tz::TimeZone;
use shoal_base::DateFormat;

use crate::dates::{Moment, Order};
use crate::numbers::{self, Decimal};
use crate::records::{Layout, Records};
use crate::totals::{self, is_bare_totals};
use crate::{Documents, Refused, quoted};

/// A column's type. A cell is read with each listed decimal mark or date order, and is refused
/// unless all readings that succeed agree.
pub enum Kind {
    Text,
    /// The survey saw no value, so each cell is written as what it looks like.
    Unknown,
    Boolean,
    /// Numbers. With no `decimals`, no cell has shown what a comma means, and the mark is a point.
    Number {
        fractions: Fractions,
        decimals: Vec<Decimal>,
    },
    /// Dates. `format` is the mapping's own, if it has one.
    Date {
        format: Option<DateFormat>,
        orders: Vec<Order>,
        base_year: Option<i16>,
    },
}

/// What becomes of a number that is written with a fraction.
#[derive(Clone, Copy, PartialEq)]
pub enum Fractions {
    Kept,
    /// `12.0` is written as `12`, so that it does not widen a guessed field of whole numbers.
    KeptUnlessZero,
    /// The row is refused, since the field would cut the fraction off.
    Refused,
}

pub struct Column {
    pub name: String,
    pub kind: Kind,
}

pub struct Converter {
    records: Records,
    /// The columns, each with its key as JSON followed by the colon.
    columns: Vec<(String, Column)>,
    /// The lines of the rows that are not documents, in order, each with the reason.
    left_out: Vec<(u64, String)>,
    /// Whether the survey saw the last row. If not, only its label can tell that it holds totals.
    surveyed_whole: bool,
}

pub fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell that should hold a number, a date or a boolean says that it has none.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 22] = [
        "", "null", "(null)", "none", "nil", "na", "n/a", "n.a.", "<na>", "nan", "nat", "\\N", "-",
        "--", "–", "—", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
    ];
    cell.len() <= 7 && !cell.starts_with(|c: char| c.is_ascii_digit()) && is_one_of(cell, &WORDS)
}

/// Whether a cell is an infinity. No field holds one, so its row is refused, and the other cells
/// decide the column's type.
#[inline]
pub fn is_infinite(cell: &str) -> bool {
    is_one_of(cell.trim_start_matches(['-', '+']), &["inf", "infinity", "∞"])
}

/// The one value that all the readings agree on.
pub fn agreed<T: PartialEq>(
    mut readings: impl Iterator<Item = T>,
    unreadable: &'static str,
    ambiguous: &'static str,
) -> Result<T, &'static str> {
    let first = readings.next().ok_or(unreadable)?;
    if readings.all(|reading| reading == first) { Ok(first) } else { Err(ambiguous) }
}

pub fn read_date(
    text: &str,
    orders: &[Order],
    base_year: Option<i16>,
) -> Result<Moment, &'static str> {
    let unreadable = "is not a date; if it is one, give the field a format in the mapping";
    let readings = Moment::readings(text);
    let moment = agreed(
        orders.iter().filter_map(|&order| readings[order as usize]),
        unreadable,
        "can be more than one date; say which with --date-order",
    )?;
    match base_year {
        Some(year) => moment.with_base_year(year).ok_or(unreadable),
        None if moment.century_is_in_doubt() => {
            Err("can be in more than one century; say which with --base-year")
        }
        None => Ok(moment),
    }
}

impl Converter {
    /// `columns` must have an entry for each cell of the header.
    pub fn new(
        layout: Layout,
        columns: Vec<Column>,
        left_out: Vec<(u64, String)>,
        surveyed_whole: bool,
    ) -> Self {
        let keyed =
            |column: Column| (format!("{}:", serde_json::Value::from(&*column.name)), column);
        let columns = columns.into_iter().map(keyed).collect();
        Self { records: Records::new(layout), columns, left_out, surveyed_whole }
    }

    /// Converts the rows that `block` completes. An empty block ends the input.
    pub fn feed(&mut self, block: &[u8]) -> Result<Documents, Refused> {
        let mut out = Documents::default();
        out.data.reserve(2 * block.len());
        let mut scratch = String::new();
        self.records.feed(block, |row| {
            let start = out.data.len();
            let written = row.cells.and_then(|cells| {
                if let Ok(at) = self.left_out.binary_search_by_key(&row.line, |(line, _)| *line) {
                    return Err(self.left_out[at].1.clone());
                }
                if row.is_last && !self.surveyed_whole && is_bare_totals(cells) {
                    return Err(totals::REASON.into());
                }
                write(&self.columns, cells, &mut out.data, &mut scratch)
            });
            match written {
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
        if kind.lacks_value(cell) {
            continue;
        }
        out.extend_from_slice(key.as_bytes());
        let fault = |fault| format!("{} in the column [{name}] {fault}", quoted(cell));
        let text = kind.value(cell, scratch).map_err(fault)?;
        match kind {
            Kind::Boolean | Kind::Number { .. } => out.extend_from_slice(text.as_bytes()),
            Kind::Unknown if is_json_literal(text) => out.extend_from_slice(text.as_bytes()),
            _ => serde_json::to_writer(&mut *out, text).expect("a string goes to memory"),
        }
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(b"}\n");
    Ok(())
}

impl Kind {
    fn lacks_value(&self, cell: &str) -> bool {
        match self {
            Self::Text => cell.is_empty(),
            // NA is also a country and a region, and None an answer.
            Self::Unknown => is_missing(cell) && !is_one_of(cell, &["na", "none"]),
            Self::Boolean | Self::Number { .. } | Self::Date { .. } => is_missing(cell),
        }
    }

    fn value<'a>(&self, cell: &'a str, scratch: &'a mut String) -> Result<&'a str, &'static str> {
        match self {
            Self::Text | Self::Unknown => Ok(cell),
            Self::Boolean if is_one_of(cell, &["true", "t", "yes", "y", "1"]) => Ok("true"),
            Self::Boolean if is_one_of(cell, &["false", "f", "no", "n", "0"]) => Ok("false"),
            Self::Boolean => Err("is neither true nor false"),
            Self::Number { .. } if numbers::is_plain(cell) => Ok(cell),
            // As a string, the cell keeps its zeros in the source and is still indexed as a number.
            Self::Number { .. } if is_code(cell) => {
                *scratch = format!("\"{cell}\"");
                Ok(scratch)
            }
            Self::Number { .. } if is_infinite(cell) => Err("is not a finite number"),
            Self::Number { fractions, decimals } => number(cell, *fractions, decimals, scratch),
            Self::Date { format: Some(format), orders, base_year } => {
                if format.parse(cell, &TimeZone::UTC, false).is_ok() {
                    return Ok(cell);
                }
                *scratch =
                    format.format(read_date(cell, orders, *base_year)?.millis(), &TimeZone::UTC);
                Ok(scratch)
            }
            Self::Date { format: None, orders, base_year } => {
                date(cell, orders, *base_year, scratch)
            }
        }
    }
}

fn is_json_literal(cell: &str) -> bool {
    matches!(cell, "true" | "false") || cell.parse::<serde_json::Number>().is_ok()
}

fn is_code(cell: &str) -> bool {
    let digits = cell.strip_prefix('+').filter(|rest| rest.len() >= 7).or(cell.strip_prefix('0'));
    digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn number<'a>(
    cell: &str,
    fractions: Fractions,
    decimals: &[Decimal],
    json: &'a mut String,
) -> Result<&'a str, &'static str> {
    let (unreadable, ambiguous) =
        ("is not a number", "can be more than one number; say which with --decimal");
    match decimals {
        [] if cell.contains(',') && !cell.contains('.') => return Err(ambiguous),
        [] | [_] => {
            let decimal = decimals.first().copied().unwrap_or(Decimal::Point);
            numbers::read(cell, decimal, json).ok_or(unreadable)?;
        }
        _ => {
            let reading = |&way: &Decimal| numbers::read(cell, way, json).map(|_| json.clone());
            *json = agreed(decimals.iter().filter_map(reading), unreadable, ambiguous)?;
        }
    }
    // A spreadsheet's 1.38E+10 has lost its last digits, so it does not count as whole.
    let (digits, fraction) = json.split_once('.').unwrap_or((json, ""));
    let is_whole = !digits.contains('e') && fraction.bytes().all(|digit| digit == b'0');
    match fractions {
        Fractions::KeptUnlessZero | Fractions::Refused if is_whole => Ok(digits),
        Fractions::Kept | Fractions::KeptUnlessZero => Ok(json),
        Fractions::Refused => Err("is not written as a whole number, which the field holds"),
    }
}

fn date<'a>(
    cell: &'a str,
    orders: &[Order],
    base_year: Option<i16>,
    iso: &'a mut String,
) -> Result<&'a str, &'static str> {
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
        read_date(&[&cell[..4], &cell[4..6], &cell[6..]].join("-"), orders, base_year)?
    } else {
        read_date(cell, orders, base_year)?
    };
    iso.clear();
    moment.write_iso(iso);
    Ok(iso)
}
