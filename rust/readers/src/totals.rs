//! Rows that add up other rows. Loaded as documents, they would double every sum.
//!
//! A label alone does not make one, since a company may be called Total: the numbers must agree.

use crate::convert::is_one_of;
use crate::numbers::{self, Decimal};
use crate::survey::Finding;

/// A cell's value under each [`Decimal`], or 0 where that cannot read it.
pub type Values = [f64; 2];

pub const REASON: &str = "this is a row of totals, not a document";

const LABELS: [&str; 12] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "итого",
    "合计",
    "总计",
    "小计",
];
const AVERAGES: [&str; 5] = ["average", "avg", "mean", "mittelwert", "平均"];
/// How far a total may be from the sum: a spreadsheet adds exact values and shows rounded ones.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone)]
struct Sums {
    rows: u64,
    by_column: Vec<Values>,
}

pub struct Totals {
    all: Sums,
    /// The sums of the rows since the last subtotal.
    group: Sums,
    /// A first row with a label, which may be the total of those below it.
    leading: Option<(u64, Vec<Values>)>,
    /// The lines of the rows of totals, in order.
    pub lines: Vec<u64>,
}

impl Totals {
    pub fn new(columns: usize) -> Self {
        let all = Sums { rows: 0, by_column: vec![[0.0; 2]; columns] };
        Self { group: all.clone(), all, leading: None, lines: Vec::new() }
    }

    /// Counts a row that is a document.
    pub fn add(&mut self, line: u64, cells: &[&str], values: &[Values]) {
        if self.all.rows == 0 && self.leading.is_none() && has_label(cells) {
            self.leading = Some((line, values.to_vec()));
        } else {
            self.all.add(values);
            self.group.add(values);
        }
    }

    /// Notes the row if it holds totals. `findings` describe the rows above it.
    pub fn take(&mut self, line: u64, cells: &[&str], is_last: bool, findings: &[Finding]) -> bool {
        let is_totals = if has_label(cells) {
            let values = values_of(cells);
            let label_is_out_of_place = cells.contains(&"") || findings[0].has_no_words();
            self.all.agree_with(&values)
                || self.group.agree_with(&values)
                || (is_last && is_bare_totals(cells) && label_is_out_of_place)
        } else if is_one_of(cells[0].trim_end_matches(':'), &AVERAGES) {
            let times_rows = |value: Values| value.map(|mean| mean * self.all.rows as f64);
            let sums: Vec<_> = values_of(cells).into_iter().map(times_rows).collect();
            self.all.rows > 1 && self.all.agree_with(&sums)
        } else {
            is_last && self.is_unlabelled_sum(cells, findings)
        };
        if is_totals {
            self.lines.push(line);
            self.group.rows = 0;
            self.group.by_column.fill([0.0; 2]);
        }
        is_totals
    }

    /// Decides about the first row, once all the others are counted.
    pub fn finish(&mut self) {
        if let Some((line, values)) = self.leading.take()
            && self.all.rows > 1
            && self.all.agree_with(&values)
        {
            self.lines.insert(0, line);
        }
    }

    /// Whether the row has only sums, and lacks the first cell that every other row has.
    fn is_unlabelled_sum(&self, cells: &[&str], findings: &[Finding]) -> bool {
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        cells[0].is_empty()
            && self.all.rows > 1
            && findings[0].cells == self.all.rows
            && self.all.matches(&values_of(cells)) == filled
    }
}

impl Sums {
    fn add(&mut self, values: &[Values]) {
        self.rows += 1;
        for (sum, value) in self.by_column.iter_mut().zip(values) {
            *sum = [sum[0] + value[0], sum[1] + value[1]];
        }
    }

    fn matches(&self, values: &[Values]) -> usize {
        let is_near =
            |sum: f64, value: f64| value != 0.0 && (sum - value).abs() <= TOLERANCE * value.abs();
        let pairs = self.by_column.iter().zip(values);
        pairs.filter(|(sum, value)| is_near(sum[0], value[0]) || is_near(sum[1], value[1])).count()
    }

    /// Whether `values` are these sums. One column is enough, as others may hold averages, unless
    /// the sums are of a single row.
    fn agree_with(&self, values: &[Values]) -> bool {
        let numbers = values.iter().filter(|&&value| value != [0.0; 2]).count();
        let matches = self.matches(values);
        matches > 0 && (self.rows > 1 || matches == numbers)
    }
}

/// Whether the row is a label such as `Grand total:`, and then only numbers and empty cells.
pub fn is_bare_totals(cells: &[&str]) -> bool {
    let label = cells[0].trim_end_matches([':', '：']).to_lowercase();
    cells.len() > 1
        && LABELS.contains(&label.strip_prefix("grand ").unwrap_or(&label))
        && !cells[1..].iter().any(|cell| cell.contains(char::is_alphabetic))
}

/// Whether the first filled cell has a word such as `Total`, as `East total` and `Total 2025` do.
fn has_label(cells: &[&str]) -> bool {
    let is_label = |word: &str| match word.is_ascii() {
        true => LABELS.iter().any(|label| word.eq_ignore_ascii_case(label)),
        false => LABELS.contains(&&*word.to_lowercase()),
    };
    let first = cells.iter().find(|cell| !cell.is_empty()).filter(|cell| cell.len() <= 40);
    first.is_some_and(|cell| {
        cell.split(|c: char| !c.is_alphabetic()).any(|word| word.len() >= 3 && is_label(word))
    })
}

fn values_of(cells: &[&str]) -> Vec<Values> {
    let mut json = String::new();
    let mut value = |cell, decimal| numbers::read(cell, decimal, &mut json).and(json.parse().ok());
    cells.iter().map(|cell| Decimal::ALL.map(|way| value(cell, way).unwrap_or(0.0))).collect()
}
