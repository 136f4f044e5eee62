//! Decimal patterns, such as `#,##0.00`, `0.0%` and `Value is ##0.0`.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::refuse;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Decimal {
    prefix: String,
    suffix: String,
    percent: bool,
    least_whole_digits: usize,
    least_decimals: usize,
    most_decimals: usize,
    /// The digits between commas, or 0 for no commas.
    group: usize,
}

impl Decimal {
    pub fn parse(pattern: &str) -> Result<Self> {
        let (mut decimal, mut digits, mut quoted) = (Self::default(), String::new(), false);
        let mut characters = pattern.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '\'' if characters.next_if_eq(&'\'').is_none() => quoted = !quoted,
                '#' | '0' | ',' | '.' if !quoted && decimal.suffix.is_empty() => {
                    digits.push(character)
                }
                '#' | '0' | ';' | '‰' | '¤' if !quoted => {
                    refuse!(
                        "the number format [{pattern}] is not supported: it takes one run of [#0,.] with text around it"
                    )
                }
                _ => {
                    decimal.percent |= character == '%' && !quoted;
                    if digits.is_empty() { &mut decimal.prefix } else { &mut decimal.suffix }
                        .push(character);
                }
            }
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        if fraction.contains([',', '.']) || digits.len() > 400 {
            refuse!(
                "the number format [{pattern}] has too many digits, or a separator after its point"
            );
        }
        decimal.least_whole_digits = whole.matches('0').count();
        decimal.least_decimals = fraction.matches('0').count();
        decimal.most_decimals = fraction.len();
        decimal.group = whole.rsplit_once(',').map_or(0, |(_, last)| last.len());
        Ok(decimal)
    }

    /// Rounds half to even.
    pub fn format(&self, value: f64) -> String {
        let size = value.abs() * if self.percent { 100.0 } else { 1.0 };
        let digits = format!("{size:.*}", self.most_decimals);
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let fraction = &fraction
            [..fraction.trim_end_matches('0').len().max(self.least_decimals).min(fraction.len())];
        let width = self.least_whole_digits.max(usize::from(self.least_decimals == 0));
        let whole = format!("{:0>width$}", whole.trim_start_matches('0'));

        let mut out = format!("{}{}", if value < 0.0 { "-" } else { "" }, self.prefix);
        for (at, digit) in whole.chars().enumerate() {
            if at > 0 && self.group > 0 && (whole.len() - at).is_multiple_of(self.group) {
                out.push(',');
            }
            out.push(digit);
        }
        if !fraction.is_empty() {
            out.push('.');
        }
        out + fraction + &self.suffix
    }
}
