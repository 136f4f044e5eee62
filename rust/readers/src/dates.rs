//! Dates as people write them: `2025-03-04T10:00Z`, `4/3/25 10:00 PM`, `Mar 4, 2025`, `2025年3月4日`.

use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time};

/// How to read a date that is all numbers, and does not begin with a year of four digits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Order {
    Dmy,
    Mdy,
    Ymd,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Moment {
    date: Date,
    time: Option<Time>,
    /// The offset in minutes east of UTC, if one was written.
    offset: Option<i32>,
    /// Whether the year was written with two digits.
    short_year: bool,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Years of two digits run from 1969 to 2068, as in POSIX.
const CENTURY_PIVOT: i32 = 69;
/// From this year on, two digits are as likely a year of birth as a date in the future.
const FIRST_DOUBTFUL_YEAR: i16 = 2040;

impl Moment {
    /// What the text means in each of [`Order::ALL`].
    pub fn readings(text: &str) -> [Option<Self>; 3] {
        let mut rest = Cursor(text);
        let Some(dates) = rest.dates() else { return [None; 3] };
        let Some((time, offset)) = rest.time() else { return [None; 3] };
        dates.map(|date| date.map(|(date, short_year)| Self { date, time, offset, short_year }))
    }

    pub fn century_is_in_doubt(self) -> bool {
        self.short_year && self.date.year() >= FIRST_DOUBTFUL_YEAR
    }

    /// Moves a year of two digits into the hundred years that begin with `base_year`.
    pub fn with_base_year(self, base_year: i16) -> Option<Self> {
        if !self.short_year {
            return Some(self);
        }
        let year = base_year + (self.date.year() - base_year).rem_euclid(100);
        let date = Date::new(year, self.date.month(), self.date.day()).ok()?;
        Some(Self { date, short_year: false, ..self })
    }

    /// Milliseconds since the epoch. A moment with no offset is in UTC.
    pub fn millis(self) -> i64 {
        let local = self.date.to_datetime(self.time.unwrap_or_default());
        let since = local.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
        since.as_nanos().div_euclid(1_000_000) as i64 - i64::from(self.offset.unwrap_or(0)) * 60_000
    }

    pub fn write_iso(self, out: &mut String) {
        let _ = match self.time {
            None => write!(out, "{}", self.date),
            Some(time) => write!(out, "{}", self.date.to_datetime(time)),
        };
        match self.offset {
            None => {}
            Some(0) => out.push('Z'),
            Some(minutes) => {
                let (sign, minutes) = (if minutes < 0 { '-' } else { '+' }, minutes.abs());
                let _ = write!(out, "{sign}{:02}:{:02}", minutes / 60, minutes % 60);
            }
        }
    }
}

struct Cursor<'a>(&'a str);

/// A date's day, month or year, and its count of digits, which is 0 for a month's name.
type Part = (i32, usize);

impl<'a> Cursor<'a> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn number(&mut self) -> Option<Part> {
        let digits = self.take(|c| c.is_ascii_digit());
        Some((digits.parse().ok()?, digits.len())).filter(|_| digits.len() <= 9)
    }

    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let mut after = Cursor(self.0);
        let word = after.take(|c| c.is_ascii_alphabetic());
        let begins = |name: &&str| word.len() >= 3 && Cursor(name).eat(word);
        let found = names.iter().position(begins)?;
        *self = after;
        Some(found as i32 + 1)
    }

    fn part(&mut self) -> Option<Part> {
        let Some(number) = self.number() else { return Some((self.name(&MONTHS)?, 0)) };
        if self.0.starts_with(char::is_alphabetic) {
            let _ordinal = ["st", "nd", "rd", "th"].iter().any(|suffix| self.eat(suffix));
        }
        Some(number)
    }

    fn gap(&mut self) -> &'a str {
        self.take(|c| matches!(c, '-' | '/' | '.' | ' ' | ',' | '年' | '月'))
    }

    /// Reads a date in each [`Order`], and tells whether its year has two digits.
    fn dates(&mut self) -> Option<[Option<(Date, bool)>; 3]> {
        if self.name(&WEEKDAYS).is_some() {
            self.gap();
        }
        let (a, gap, b, other_gap, c) =
            (self.part()?, self.gap(), self.part()?, self.gap(), self.part()?);
        self.eat("日");
        let date = |(year, digits): Part, month: Part, day: Part| {
            let year = match digits {
                4 if year >= 1000 => year,
                2 => year + if year < CENTURY_PIVOT { 2000 } else { 1900 },
                _ => return None,
            };
            let fits = month.1 <= 2 && matches!(day.1, 1 | 2);
            let date = fits.then(|| Date::new(year as i16, month.0 as i8, day.0 as i8).ok())??;
            Some((date, digits == 2))
        };
        let punctuated = gap == other_gap && matches!(gap.trim_end(), "-" | "/" | ".");
        Some(match (a.1, b.1) {
            (0, _) => [date(c, a, b); 3],
            (4, 0) => [date(a, b, c); 3],
            (_, 0) => [date(c, b, a); 3],
            _ if gap == "年" || (punctuated && a.1 == 4) => [date(a, b, c); 3],
            // 1.2.10 is a version.
            _ if !punctuated || (gap == "." && c.1 == 2 && a.1 + b.1 < 4) => return None,
            _ => [date(c, b, a), date(c, a, b), date(a, b, c).filter(|_| c.1 == 2)],
        })
    }

    /// Reads to the end of the text.
    fn time(&mut self) -> Option<(Option<Time>, Option<i32>)> {
        if self.0.is_empty() {
            return Some((None, None));
        }
        let is_space = char::is_whitespace;
        let _ = self.eat("T") || self.eat(",");
        self.take(is_space);
        let two_digits = |part: Part| Some(part.0 as i8).filter(|_| part.1 <= 2);
        let mut hour = two_digits(self.number()?)?;
        let minute = self.eat(":").then(|| two_digits(self.number()?))??;
        let second = if self.eat(":") { two_digits(self.number()?)? } else { 0 };
        let (fraction, digits) =
            if self.eat(".") || self.eat(",") { self.number()? } else { (0, 9) };
        self.take(is_space);
        if let Some(half) = ["AM", "PM"].iter().position(|half| self.eat(half)) {
            hour = Some(hour % 12 + 12 * half as i8).filter(|_| (1..=12).contains(&hour))?;
            self.take(is_space);
        }
        let time = Time::new(hour, minute, second, fraction * 10i32.pow(9 - digits as u32)).ok()?;

        let mut offset = ["Z", "UTC", "GMT"].iter().any(|zone| self.eat(zone)).then_some(0);
        if let Some(west) = ["+", "-"].iter().position(|sign| self.eat(sign)) {
            let (hours, minutes) = match self.number()? {
                (both, 4) => (both / 100, both % 100),
                (hours, _) => (hours, if self.eat(":") { self.number()?.0 } else { 0 }),
            };
            let minutes = (hours <= 18 && minutes < 60).then(|| hours * 60 + minutes)?;
            offset = Some(if west == 1 { -minutes } else { minutes });
        }
        self.0.is_empty().then_some((Some(time), offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meanings(text: &str) -> String {
        let mut readings: Vec<_> = Moment::readings(text).into_iter().flatten().collect();
        readings.dedup();
        let mut iso = String::new();
        for moment in readings {
            moment.write_iso(&mut iso);
            iso.push(' ');
        }
        iso.trim_end().into()
    }

    #[test]
    fn spellings() {
        for (text, expected) in [
            ("2025-03-04", "2025-03-04"),
            ("2025/3/4 7:05", "2025-03-04T07:05:00"),
            ("2025-03-04T10:00:00.250+0530", "2025-03-04T10:00:00.25+05:30"),
            ("2025年3月4日 10:00:01", "2025-03-04T10:00:01"),
            ("Tue, 04 Mar 2025 10:00:00 GMT", "2025-03-04T10:00:00Z"),
            ("March 4th, 2025 12:30 am", "2025-03-04T00:30:00"),
            ("4-Sept-25", "2025-09-04"),
            ("13.04.2025", "2025-04-13"),
            ("4/13/2025 1:00 PM -08", "2025-04-13T13:00:00-08:00"),
            ("03/04/2025", "2025-04-03 2025-03-04"),
            ("03/04/05", "2005-04-03 2005-03-04 2003-04-05"),
            ("2025-02-30", ""),
            ("2025-03-04 25:00", ""),
            ("2025-03-04 10:00 EST", ""),
            ("1.2.10", ""),
            ("10 11 12", ""),
            ("555-12-3456", ""),
            ("May", ""),
        ] {
            assert_eq!(meanings(text), expected, "{text}");
        }
    }

    #[test]
    fn an_offset_moves_the_instant() {
        assert_eq!(Moment::readings("1970-01-01 01:00:01+01:00")[0].unwrap().millis(), 1000);
    }
}
