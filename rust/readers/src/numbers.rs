//! Numbers as people write them: `1,234.50`, `1.234,5`, `1 234`, `$12`, `12%`, `(12)`, `1e-3`.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub const ALL: [Self; 2] = [Self::Point, Self::Comma];
}

#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct Number {
    /// Whether the number has a fraction or an exponent.
    pub fractional: bool,
    /// Whether the number begins like a postcode or a phone number, and unlike a quantity.
    pub code_like: bool,
    /// The currency or `%` that was written with the number.
    pub unit: Option<&'static str>,
}

const SYMBOLS: [&str; 17] =
    ["%", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₫", "元", "円", "US$", "R$", "A$", "HK$"];
/// Currencies that need a space between them and the number, since `CAD100` may be a part number.
const CURRENCY_CODES: [&str; 15] = [
    "USD", "EUR", "GBP", "CHF", "CNY", "RMB", "JPY", "INR", "CAD", "AUD", "HKD", "BRL", "kr", "zł",
    "Kč",
];
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Whether `text` is a whole number as JSON writes it, and surely fits 64 bits. Most cells are.
#[inline]
pub fn is_plain(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    matches!(digits, [b'0'] | [b'1'..=b'9', ..])
        && digits.len() <= 18
        && digits.iter().all(u8::is_ascii_digit)
}

/// Reads a number, and leaves it in `json` with the digits that it had.
pub fn read(text: &str, decimal: Decimal, json: &mut String) -> Option<Number> {
    if text.contains(is_full_width) {
        let narrow = |c| if is_full_width(c) { (c as u32 - 0xfee0) as u8 as char } else { c };
        return read(&text.chars().map(narrow).collect::<String>(), decimal, json);
    }
    let (mark, grouper) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let mut number = Number::default();
    json.clear();

    // Accountants write (12) or 12- for -12.
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = bracketed.or(text.strip_suffix('-'));
    let mut sign = negated.map(|_| '-');
    let mut text = negated.unwrap_or(text);
    while let Some(first) = text.chars().next().filter(|first| !first.is_ascii_digit()) {
        let taken = if matches!(first, '-' | '−' | '+') && sign.is_none() {
            sign = Some(first);
            first.len_utf8()
        } else if number.unit.is_none() {
            let (word, rest) = text.split_at(text.find(ends_unit).unwrap_or(text.len()));
            number.unit = unit(word, rest.starts_with(char::is_whitespace));
            number.unit.map_or(0, str::len)
        } else {
            0
        };
        if taken == 0 {
            break;
        }
        text = text[taken..].trim_start();
    }
    if number.unit.is_none() {
        let rest = text.trim_end_matches(|c| !ends_unit(c));
        number.unit = unit(&text[rest.len()..], rest.ends_with(char::is_whitespace));
        text = if number.unit.is_some() { rest.trim_end() } else { text };
    }

    let (mantissa, exponent) = split(text, |c| matches!(c, 'e' | 'E'));
    let (whole, fraction) = split(mantissa, |c| c == mark);
    let all_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let valid = (all_digits(whole) || is_grouped(whole, grouper))
        && fraction.is_none_or(|digits| !digits.is_empty() && all_digits(digits))
        && (!whole.is_empty() || fraction.is_some())
        && exponent.is_none_or(|digits| {
            digits.parse::<i16>().is_ok_and(|power| power.unsigned_abs() < 300)
        });
    if !valid {
        return None;
    }

    // pandas writes 12.0 for 12 in any column that has an empty cell.
    number.fractional = fraction.is_some_and(|digits| digits != "0") || exponent.is_some();
    let international = sign == Some('+') && !number.fractional && whole.len() >= 7;
    number.code_like = international || (whole.len() > 1 && whole.starts_with('0'));
    json.extend(sign.filter(|&sign| sign != '+').map(|_| '-'));
    let start = json.len();
    json.extend(whole.trim_start_matches('0').chars().filter(char::is_ascii_digit));
    json.extend((json.len() == start).then_some('0'));
    for (before, part) in [('.', fraction), ('e', exponent)] {
        if let Some(part) = part {
            json.push(before);
            json.push_str(part);
        }
    }
    Some(number)
}

fn ends_unit(c: char) -> bool {
    c.is_ascii_digit() || c.is_whitespace() || matches!(c, '-' | '−' | '+' | '.' | ',')
}

fn unit(word: &str, is_spaced: bool) -> Option<&'static str> {
    if word.is_empty() {
        return None;
    }
    let codes: &[_] = if is_spaced { &CURRENCY_CODES } else { &[] };
    SYMBOLS.iter().chain(codes).copied().find(|&unit| unit == word)
}

/// The double with the digits that `value` is printed with: 19.99, and not 19.989999771118164.
pub fn widen(value: f32, scratch: &mut String) -> f64 {
    scratch.clear();
    let _ = write!(scratch, "{value:e}");
    scratch.parse().unwrap_or(f64::NAN)
}

fn is_full_width(c: char) -> bool {
    ('！'..='～').contains(&c)
}

fn split(text: &str, at: impl Fn(char) -> bool) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Whether the digits are grouped in thousands, or in India's lakhs, with one separator.
fn is_grouped(whole: &str, grouper: char) -> bool {
    let Some(spacer) = whole.chars().find(|c| !c.is_ascii_digit()) else { return false };
    let sized = |size: usize| {
        let mut groups = whole.split(spacer).map(str::len);
        groups.next().is_some_and(|first| (1..=size).contains(&first))
            && groups.next_back() == Some(3)
            && groups.all(|length| length == size)
    };
    (spacer == grouper || SPACERS.contains(&spacer))
        && !whole.starts_with('0')
        && whole.chars().all(|c| c.is_ascii_digit() || c == spacer)
        && (sized(3) || (spacer == ',' && sized(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_convention_reads_what_it_can() {
        for (text, point, comma) in [
            ("1,234", "1234", "1.234"),
            ("1.234", "1.234", "1234"),
            ("0,234", "", "0.234"),
            ("1,234.50", "1234.50", ""),
            ("1.234.567,5", "", "1234567.5"),
            ("12,34,567", "1234567", ""),
            ("1\u{a0}234", "1234", "1234"),
            ("($1,200.5)", "-1200.5", ""),
            ("−12,5 €", "", "-12.5"),
            ("7.5%", "7.5", ""),
            ("-7,5 %", "", "-7.5"),
            ("EUR -12", "-12", "-12"),
            ("12 zł", "12", "12"),
            ("CAD100", "", ""),
            ("$12%", "", ""),
            (".5", "0.5", ""),
            ("+1.5E+03", "1.5e+03", ""),
            ("１２．５-", "-12.5", ""),
            ("007", "7", "7"),
            ("1,2,3", "", ""),
            ("12 34", "", ""),
            ("1e999", "", ""),
            ("--1", "", ""),
            ("-", "", ""),
            ("e5", "", ""),
        ] {
            let reading = |decimal| {
                let mut json = String::new();
                read(text, decimal, &mut json).map_or(String::new(), |_| json)
            };
            assert_eq!(Decimal::ALL.map(reading), [point, comma], "{text}");
        }
    }
}
