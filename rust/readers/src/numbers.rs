//! Numbers as people write them: `1,234.50`, `1.234,5`, `1 234`, `$12`, `(12)`, `1e-3`.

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
    /// It has a fraction or an exponent.
    pub fractional: bool,
    /// It begins as a postcode or a phone number does, and a quantity does not.
    pub code_like: bool,
    pub currency: Option<char>,
}

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '￥', '₹', '₩'];
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Whether it is a whole number as JSON writes it, and surely fits 64 bits. Most cells are.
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
        let narrow = |it| if is_full_width(it) { (it as u32 - 0xfee0) as u8 as char } else { it };
        return read(&text.chars().map(narrow).collect::<String>(), decimal, json);
    }
    let (mark, grouper) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let mut number = Number::default();
    json.clear();

    // Accountants write (12) or 12- for -12.
    let bracketed = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let negated = bracketed.or(text.strip_suffix('-'));
    let mut sign = negated.map(|_| '-');
    let mut text = negated.unwrap_or(text);
    while let Some(first) = text.chars().next() {
        match first {
            '-' | '−' | '+' if sign.is_none() => sign = Some(first),
            _ if number.currency.is_none() && CURRENCIES.contains(&first) => {
                number.currency = Some(first)
            }
            _ => break,
        }
        text = text[first.len_utf8()..].trim_start();
    }
    if let (None, Some(rest)) = (number.currency, text.strip_suffix(CURRENCIES)) {
        (number.currency, text) = (text.chars().next_back(), rest.trim_end());
    }

    let (mantissa, exponent) = split(text, |it| matches!(it, 'e' | 'E'));
    let (whole, fraction) = split(mantissa, |it| it == mark);
    let all_digits = |text: &str| text.bytes().all(|it| it.is_ascii_digit());
    let valid = (all_digits(whole) || is_grouped(whole, grouper))
        && fraction.is_none_or(|it| !it.is_empty() && all_digits(it))
        && (!whole.is_empty() || fraction.is_some())
        && exponent.is_none_or(|it| it.parse::<i16>().is_ok_and(|it| it.unsigned_abs() < 300));
    if !valid {
        return None;
    }

    // pandas writes 12.0 for 12 in any column that has an empty cell.
    number.fractional = fraction.is_some_and(|it| it != "0") || exponent.is_some();
    let international = sign == Some('+') && !number.fractional && whole.len() >= 7;
    number.code_like = international || (whole.len() > 1 && whole.starts_with('0'));
    json.extend(sign.filter(|&it| it != '+').map(|_| '-'));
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

fn is_full_width(c: char) -> bool {
    ('！'..='～').contains(&c)
}

fn split(text: &str, at: impl Fn(char) -> bool) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Thousands, or India's lakhs, all set apart by one character.
fn is_grouped(whole: &str, grouper: char) -> bool {
    let Some(spacer) = whole.chars().find(|it| !it.is_ascii_digit()) else { return false };
    let sized = |size: usize| {
        let mut groups = whole.split(spacer).map(str::len);
        groups.next().is_some_and(|first| (1..=size).contains(&first))
            && groups.next_back() == Some(3)
            && groups.all(|it| it == size)
    };
    (spacer == grouper || SPACERS.contains(&spacer))
        && !whole.starts_with('0')
        && whole.chars().all(|it| it.is_ascii_digit() || it == spacer)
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
