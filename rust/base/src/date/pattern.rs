//! The letters of Java's date patterns, compiled to a list of items.

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub(super) const HALVES: [&str; 2] = ["AM", "PM"];
const QUARTERS: [&str; 4] = ["Q1", "Q2", "Q3", "Q4"];

const MAX_LENGTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Year,
    /// The last two digits of a year from 2000 to 2099.
    ShortYear,
    WeekYear,
    Quarter,
    Month,
    Week,
    Day,
    DayOfYear,
    /// The day of the week, where Monday is 1.
    Weekday,
    /// 1 before noon, and 2 after.
    Half,
    Hour,
    /// 1 to 24.
    ClockHour,
    /// 0 to 11.
    HourOfHalf,
    /// 1 to 12.
    ClockHourOfHalf,
    Minute,
    Second,
}

pub(super) const PARTS: usize = Part::Second as usize + 1;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    Literal(char),
    /// Written with `width` digits, and read with `least` to `most`.
    Number {
        part: Part,
        width: usize,
        least: usize,
        most: usize,
    },
    /// The digits of a second's fraction, likewise.
    Fraction {
        width: usize,
        least: usize,
        most: usize,
    },
    /// The name whose place in `names`, from 1, is the value. Short ones have three letters.
    Name {
        part: Part,
        names: &'static [&'static str],
        short: bool,
    },
    /// Any offset or zone is read. `zero` is written for UTC, if it is given.
    Offset {
        zero: Option<&'static str>,
        colon: bool,
        minutes: bool,
    },
    /// Written as `GMT+8`, or if not `short` as `GMT+08:00`.
    GmtOffset {
        short: bool,
    },
    /// Written as `Europe/Paris`.
    ZoneId,
    /// Also reads names such as `CEST` and `Japan Standard Time`.
    ZoneName,
    /// Spaces fill what the next item leaves of this width.
    Padding(usize),
    Optional(Vec<Item>),
}

pub(super) fn compile(pattern: &str) -> Result<Vec<Item>, String> {
    if pattern.trim().is_empty() || pattern.len() > MAX_LENGTH {
        return Err(format!("a pattern has 1 to {MAX_LENGTH} characters"));
    }
    let (mut items, mut outer) = (Vec::new(), Vec::new());
    let mut letters = pattern.chars().peekable();
    let mut quoted = false;
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_some() => items.push(Item::Literal('\'')),
            '\'' => quoted = !quoted,
            _ if quoted => items.push(Item::Literal(letter)),
            '[' => outer.push(std::mem::take(&mut items)),
            ']' => {
                let around = outer.pop().ok_or("a ] has no [ before it")?;
                let inside = std::mem::replace(&mut items, around);
                items.push(Item::Optional(inside));
            }
            _ if letter.is_ascii_alphabetic() => {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                items.push(item(letter, count).ok_or_else(|| {
                    let run = letter.to_string().repeat(count);
                    format!("it is no format's name, and [{run}] means nothing in a pattern")
                })?);
            }
            _ => items.push(Item::Literal(letter)),
        }
    }
    if quoted || !outer.is_empty() {
        return Err("a quote or a [ is never closed".into());
    }
    Ok(items)
}

fn item(letter: char, count: usize) -> Option<Item> {
    let number = |part, most| {
        (count <= most).then_some(Item::Number { part, width: count, least: count, most })
    };
    let name = |part, names| (count <= 4).then_some(Item::Name { part, names, short: count < 4 });
    let offset = |zero, colon, minutes| Some(Item::Offset { zero, colon, minutes });
    match (letter, count) {
        ('y' | 'u' | 'Y', 2) => number(Part::ShortYear, 2),
        ('y' | 'u', _) => number(Part::Year, 4),
        ('Y', _) => number(Part::WeekYear, 4),
        ('Q' | 'q', 3) => name(Part::Quarter, &QUARTERS),
        ('Q' | 'q', _) => number(Part::Quarter, 2),
        ('M' | 'L', 3..) => name(Part::Month, &MONTHS),
        ('M' | 'L', _) => number(Part::Month, 2),
        ('w', _) => number(Part::Week, 2),
        ('d', _) => number(Part::Day, 2),
        ('D', _) => number(Part::DayOfYear, 3),
        ('E', _) | ('e', 3..) => name(Part::Weekday, &WEEKDAYS),
        ('e', _) => number(Part::Weekday, count),
        ('a', 1) => name(Part::Half, &HALVES),
        ('H', _) => number(Part::Hour, 2),
        ('k', _) => number(Part::ClockHour, 2),
        ('K', _) => number(Part::HourOfHalf, 2),
        ('h', _) => number(Part::ClockHourOfHalf, 2),
        ('m', _) => number(Part::Minute, 2),
        ('s', _) => number(Part::Second, 2),
        ('S', ..=9) => Some(Item::Fraction { width: count, least: count, most: count }),
        ('X', ..=5) => offset(Some("Z"), count >= 3 && count != 4, count > 1),
        ('x', ..=5) => offset(None, count >= 3 && count != 4, count > 1),
        ('Z', ..=3) => offset(None, false, true),
        ('Z', 5) => offset(Some("Z"), true, true),
        ('O', 1 | 4) | ('Z', 4) => Some(Item::GmtOffset { short: count == 1 }),
        ('V', 2) => Some(Item::ZoneId),
        ('z', ..=4) => Some(Item::ZoneName),
        ('p', _) => Some(Item::Padding(count)),
        _ => None,
    }
}
