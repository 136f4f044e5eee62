//! What each column of a table could be. Every cell rules out the readings that it does not fit.

use crate::dates::{Moment, Order};
use crate::numbers::{self, Decimal};
use crate::records::{Layout, Records};
use crate::{Refused, convert};

/// A line, and what the column holds there.
pub type Example = Option<(u64, String)>;

/// How cells fit the ways to read one type: each [`Decimal`], or each [`Order`].
#[derive(Clone, Default)]
pub struct Fit {
    /// The cells that some way can read.
    pub cells: u64,
    /// For each way, the cells that it can read.
    pub by_way: [u64; 3],
    /// The first cell that two ways read differently.
    pub ambiguous: Example,
    /// The first cell that no way can read.
    pub misfit: Example,
}

#[derive(Clone, Default)]
pub struct Finding {
    /// Those that are neither empty nor a word such as `NULL`.
    pub cells: u64,
    pub booleans: u64,
    pub numbers: Fit,
    pub dates: Fit,
    /// For each [`Decimal`], whether a number has a fraction.
    pub fractional: [bool; 2],
    /// Some number would lose something as a quantity: leading zeros, digits, or its currency.
    pub code_like: bool,
    currency: Option<char>,
}

pub struct Survey {
    records: Records,
    pub findings: Vec<Finding>,
}

impl Survey {
    pub fn new(layout: Layout) -> Self {
        Self {
            findings: vec![Finding::default(); layout.header.len()],
            records: Records::new(layout),
        }
    }

    /// An empty block is the end.
    pub fn feed(&mut self, block: &[u8]) -> Result<(), Refused> {
        let mut scratch = String::new();
        self.records.feed(block, |row| {
            for (finding, cell) in self.findings.iter_mut().zip(row.cells.unwrap_or_default()) {
                finding.add(row.line, cell, &mut scratch);
            }
        })
    }
}

impl Fit {
    fn add(&mut self, line: u64, cell: &str, readable: &[bool], ambiguous: bool) -> bool {
        let fits = readable.contains(&true);
        self.cells += u64::from(fits);
        self.by_way.iter_mut().zip(readable).for_each(|(count, &it)| *count += u64::from(it));
        for (example, is_one) in [(&mut self.ambiguous, ambiguous), (&mut self.misfit, !fits)] {
            if is_one && example.is_none() {
                *example = Some((line, crate::quoted(cell)));
            }
        }
        fits
    }
}

impl Finding {
    fn add(&mut self, line: u64, cell: &str, scratch: &mut String) {
        if convert::is_missing(cell) {
            return;
        }
        self.cells += 1;
        if self.add_number(line, cell, scratch) {
            self.dates.add(line, cell, &[], false);
            return;
        }
        let dates: [_; Order::ALL.len()] = Moment::readings(cell);
        let first = dates.iter().flatten().next();
        let ambiguous = dates.iter().flatten().any(|it| Some(it) != first);
        self.dates.add(line, cell, &dates.map(|it| it.is_some()), ambiguous);
        self.booleans += u64::from(convert::is_one_of(cell, &["true", "false"]));
    }

    fn add_number(&mut self, line: u64, cell: &str, json: &mut String) -> bool {
        if numbers::is_plain(cell) {
            return self.numbers.add(line, cell, &[true, true], false);
        }
        if !cell.contains(|it| matches!(it, '0'..='9' | '０'..='９')) {
            return self.numbers.add(line, cell, &[], false);
        }
        let readings = Decimal::ALL.map(|decimal| {
            let number = numbers::read(cell, decimal, json)?;
            self.fractional[decimal as usize] |= number.fractional;
            self.currency = self.currency.or(number.currency);
            self.code_like |= number.code_like
                || (!json.contains(['.', 'e']) && json.parse::<i64>().is_err())
                || number.currency.is_some_and(|it| Some(it) != self.currency)
                || cell.parse::<std::net::Ipv4Addr>().is_ok();
            Some(number)
        });
        let ambiguous =
            matches!(readings, [Some(_), Some(_)]) && cell.contains(['.', ',', '．', '，']);
        self.numbers.add(line, cell, &readings.map(|it| it.is_some()), ambiguous)
    }
}
