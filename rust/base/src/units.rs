//! Durations and sizes, as Elasticsearch writes them.

use std::time::Duration;

use crate::error::{DateError, OptionError};

const MILLISECOND: i128 = 1_000_000;
const SECOND: i128 = 1000 * MILLISECOND;

/// Reads a duration such as `90m` or `-6h`, as nanoseconds. Zero needs no unit.
///
/// The unit must be in lower case, because `1M` is a month wherever calendar units are allowed.
pub fn parse_nanos(text: &str) -> Option<i128> {
    let (count, unit) = split_unit(text);
    let unit = match unit {
        "" if count == "0" => 0,
        "nanos" => 1,
        "micros" => 1000,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        "d" => 86_400 * SECOND,
        _ => return None,
    };
    Some(i128::from(count.parse::<i64>().ok()?) * unit)
}

/// Reads a duration that is to be added to dates, as whole milliseconds. It may be negative.
pub fn parse_millis(text: &str) -> Result<i64, DateError> {
    let millis = parse_nanos(text).filter(|nanos| nanos % MILLISECOND == 0);
    match millis.map(|nanos| nanos / MILLISECOND) {
        Some(millis) if millis.abs() < 1 << 50 => Ok(millis as i64),
        _ => Err(DateError::Argument(format!(
            "[{text}] is not a length of time: write a whole number and one of ms, s, m, h and d"
        ))),
    }
}

/// Reads a timeout or an interval. `-1` turns it off, and gives `None`.
///
/// The result stops at 584 years, so adding it to an `Instant` cannot overflow.
pub fn parse_interval(text: &str) -> Result<Option<Duration>, OptionError> {
    if split_unit(text).0 == "-1" {
        return Ok(None);
    }
    let nanos = parse_nanos(text).filter(|nanos| *nanos >= 0).ok_or_else(|| {
        OptionError::Argument(format!(
            "[{text}] is not a duration: give a whole number and one of nanos, micros, ms, s, m, h, d"
        ))
    })?;
    Ok(Some(Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))))
}

/// Reads a size such as `1.5kb`, in either case. `-1` turns a limit off, and gives `None`.
pub fn parse_bytes(text: &str) -> Result<Option<u64>, OptionError> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = split_unit(&lower);
    let power = match unit {
        _ if number == "-1" => return Ok(None),
        "" if number == "0" => Some(0),
        "b" => Some(0),
        "k" | "kb" => Some(1),
        "m" | "mb" => Some(2),
        "g" | "gb" => Some(3),
        "t" | "tb" => Some(4),
        "p" | "pb" => Some(5),
        _ => None,
    };
    let digits = number.bytes().filter(u8::is_ascii_digit).count();
    let is_plain = digits < 19 && digits + usize::from(number.contains('.')) == number.len();
    match (number.parse::<f64>(), power) {
        (Ok(number), Some(power)) if is_plain => Ok(Some((number * 1024f64.powi(power)) as u64)),
        _ => Err(OptionError::Argument(format!(
            "[{text}] is not a size: give a number and one of b, kb, mb, gb, tb, pb"
        ))),
    }
}

/// The number, and the letters after it.
fn split_unit(text: &str) -> (&str, &str) {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    (number.trim_end(), &text[number.len()..])
}
