//! What each column of a table could be. Every cell rules out the readings that it does not fit.

use crate::dates::{Moment, Order};
use crate::notes::{self, Notes};
use crate::numbers::{self, Decimal};
use crate::records::{Layout, Records};
use crate::totals::{self, Totals, Values};
use crate::versions::Versions;
use crate::{Refused, convert};

/// The most digits that a `big_integer` holds. A guessed field of whole numbers can widen to one.
const MAX_WHOLE_DIGITS: usize = 1000;

/// A cell for a message to quote, with its line.
pub type Example = Option<(u64, String)>;

/// How many cells can be read as one type, in each way to read it: each [`Decimal`] or [`Order`].
#[derive(Clone, Default)]
pub struct Fit {
    /// The number of cells that some way can read.
    pub cells: u64,
    /// For each way, the number of cells that it can read.
    pub by_way: [u64; 3],
    /// The first cell that two ways read differently.
    pub ambiguous: Example,
    /// The first cell that no way can read.
    pub misfit: Example,
}

/// What the survey has learnt about one column.
#[derive(Clone, Default)]
pub struct Finding {
    /// The number of cells that are neither empty nor a word such as `NULL`.
    pub cells: u64,
    pub booleans: u64,
    pub numbers: Fit,
    pub dates: Fit,
    /// For each [`Decimal`], whether a number has a fraction.
    pub fractional: [bool; 2],
    /// The first cell such as `1,2`, which is a fraction or a list of two numbers.
    pub list_like: Example,
    /// Whether some cell, such as `1.234,5` or `3,05`, can only be a number with a decimal comma.
    pub shows_decimal_comma: bool,
    /// The first date whose year of two digits may be of either century.
    pub doubtful_year: Example,
    pub versions: Versions,
    has_code: bool,
    /// Whether some whole number is too great for a double to tell from its neighbours.
    has_long_whole: bool,
    unit: Option<&'static str>,
    /// Whether some number other than 0 has no unit.
    has_bare_number: bool,
}

pub struct Survey {
    records: Records,
    totals: Totals,
    notes: Notes,
    pub findings: Vec<Finding>,
}

impl Survey {
    pub fn new(layout: Layout) -> Self {
        Self {
            findings: vec![Finding::default(); layout.header.len()],
            totals: Totals::new(layout.header.len()),
            records: Records::new(layout),
            notes: Notes::default(),
        }
    }

    /// Surveys the rows that `block` completes. An empty block ends the input.
    pub fn feed(&mut self, block: &[u8]) -> Result<(), Refused> {
        let (mut scratch, mut values) = (String::new(), Vec::new());
        self.records.feed(block, |row| {
            let Ok(cells) = row.cells else { return };
            if !self.notes.hold(row.line, cells, &self.findings)
                && !self.totals.take(row.line, cells, row.is_last, &self.findings)
            {
                let columns = self.findings.iter_mut().zip(cells);
                values.clear();
                values.extend(columns.map(|(found, cell)| found.add(row.line, cell, &mut scratch)));
                self.totals.add(row.line, cells, &values);
            }
        })?;
        Ok(())
    }

    /// Ends the survey. Gives the lines of the rows that are not documents, in order, each with
    /// the reason.
    pub fn finish(&mut self) -> Vec<(u64, &'static str)> {
        self.totals.finish();
        let totals = self.totals.lines.iter().map(|&line| (line, totals::REASON));
        let notes =
            self.notes.finish(&mut self.findings).into_iter().map(|line| (line, notes::REASON));
        let mut left_out: Vec<_> = totals.chain(notes).collect();
        left_out.sort_unstable();
        left_out
    }
}

impl Fit {
    fn add(&mut self, line: u64, cell: &str, readable: &[bool], ambiguous: bool) -> bool {
        let fits = readable.contains(&true);
        self.cells += u64::from(fits);
        self.by_way.iter_mut().zip(readable).for_each(|(count, &reads)| *count += u64::from(reads));
        for (example, is_one) in [(&mut self.ambiguous, ambiguous), (&mut self.misfit, !fits)] {
            note(example, is_one, line, cell);
        }
        fits
    }
}

fn note(example: &mut Example, is_one: bool, line: u64, cell: &str) {
    if is_one && example.is_none() {
        *example = Some((line, crate::quoted(cell)));
    }
}

impl Finding {
    /// Whether some number would lose something as a quantity: leading zeros, digits or its unit.
    pub fn is_code_like(&self) -> bool {
        self.has_code
            // Beside 12%, 0.5 may be half of one percent or of all.
            || (self.unit == Some("%") && self.has_bare_number)
            || (self.has_long_whole && self.fractional.contains(&true))
    }

    pub(crate) fn has_no_words(&self) -> bool {
        self.cells > 0 && self.cells == self.numbers.cells + self.dates.cells
    }

    pub(crate) fn add(&mut self, line: u64, cell: &str, scratch: &mut String) -> Values {
        if convert::is_missing(cell) || convert::is_infinite(cell) {
            return [0.0; 2];
        }
        self.cells += 1;
        if let Some(values) = self.add_number(line, cell, scratch) {
            self.dates.add(line, cell, &[], false);
            return values;
        }
        let dates: [_; Order::ALL.len()] = Moment::readings(cell);
        let first = dates.iter().flatten().next();
        let ambiguous = dates.iter().flatten().any(|date| Some(date) != first);
        self.dates.add(line, cell, &dates.map(|date| date.is_some()), ambiguous);
        let in_doubt = first.is_some_and(|date| date.century_is_in_doubt());
        note(&mut self.doubtful_year, in_doubt, line, cell);
        self.booleans += u64::from(convert::is_one_of(cell, &["true", "false"]));
        [0.0; 2]
    }

    fn add_number(&mut self, line: u64, cell: &str, json: &mut String) -> Option<Values> {
        if numbers::is_plain(cell) {
            self.numbers.add(line, cell, &[true, true], false);
            self.has_bare_number |= cell != "0";
            return Some([self.add_whole(cell); 2]);
        }
        if !cell.contains(|c| matches!(c, '0'..='9' | '０'..='９')) {
            self.numbers.add(line, cell, &[], false);
            return None;
        }
        let readings = Decimal::ALL.map(|decimal| {
            let number = numbers::read(cell, decimal, json)?;
            let is_whole = !json.contains(['.', 'e']);
            let value = if is_whole { self.add_whole(json) } else { json.parse().unwrap_or(0.0) };
            self.fractional[decimal as usize] |= number.fractional;
            self.unit = self.unit.or(number.unit);
            self.has_bare_number |= number.unit.is_none() && value != 0.0;
            self.has_code |= number.code_like
                || (number.unit.is_some() && number.unit != self.unit)
                || cell.parse::<std::net::Ipv4Addr>().is_ok();
            Some(value)
        });
        if let [None, Some(_)] = readings {
            note(&mut self.list_like, is_list(cell), line, cell);
            self.shows_decimal_comma |= !is_list(cell);
        }
        let ambiguous =
            matches!(readings, [Some(_), Some(_)]) && cell.contains(['.', ',', '．', '，']);
        self.numbers.add(line, cell, &readings.map(|value| value.is_some()), ambiguous).then(|| {
            self.versions.add(cell);
            readings.map(|value| value.unwrap_or(0.0))
        })
    }

    fn add_whole(&mut self, digits: &str) -> f64 {
        let Ok(whole) = digits.parse::<i64>() else {
            self.has_code |= digits.len() > MAX_WHOLE_DIGITS;
            self.has_long_whole = true;
            return 0.0;
        };
        self.has_long_whole |= whole.unsigned_abs() > 1 << f64::MANTISSA_DIGITS;
        whole as f64
    }
}

fn is_list(cell: &str) -> bool {
    cell.split([',', '，']).all(numbers::is_plain)
}
