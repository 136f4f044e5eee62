//! Date math: `+1M`, `-2d` and `/d`, applied from left to right in a time zone.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

/// The calendar repeats after 400 years, to the weekday, and so do the rules of time zones.
pub(crate) const CYCLE: i64 = 146_097 * DAY;
const DAY: i64 = 86_400_000;
const YEAR_9000: i64 = 2_567_655 * DAY;

pub(super) fn apply(
    start: i64,
    steps: &str,
    zone: &TimeZone,
    round_up: bool,
) -> Result<i64, String> {
    let out_of_range = |_| "it leads beyond the years -9999 to 9999".to_owned();
    // jiff's timestamps end before 9999-12-31, which is a common way to say "never".
    let shift = if start >= YEAR_9000 { CYCLE } else { 0 };
    let start = Timestamp::from_millisecond(start - shift).map_err(out_of_range)?;
    let mut moment = start.to_zoned_datetime(zone.clone());
    let mut rest = steps;
    while !rest.is_empty() {
        let operand =
            rest.strip_prefix(['+', '-', '/']).ok_or("each step starts with +, - or /")?;
        let (digits, after) =
            operand.split_at(operand.bytes().take_while(u8::is_ascii_digit).count());
        let count = if digits.is_empty() { 1 } else { digits.parse().unwrap_or(i64::MAX) };
        let unit = after.chars().next().filter(|unit| "yMwdhHms".contains(*unit));
        let unit = unit.ok_or("each step ends in a unit: y, M, w, d, h, m or s")?;
        moment = match rest.as_bytes()[0] {
            b'+' => add(&moment, count, unit),
            b'-' => add(&moment, -count, unit),
            _ if count != 1 => return Err("rounding takes a unit without a number".into()),
            _ => round(&moment, unit, round_up),
        }
        .map_err(out_of_range)?;
        rest = &after[1..];
    }
    Ok(moment.timestamp().as_millisecond() + shift)
}

fn add(moment: &ZonedDateTime, count: i64, unit: char) -> Result<ZonedDateTime, jiff::Error> {
    let span = Span::new();
    moment.checked_add(match unit {
        'y' => span.try_years(count),
        'M' => span.try_months(count),
        'w' => span.try_weeks(count),
        'd' => span.try_days(count),
        'h' | 'H' => span.try_hours(count),
        'm' => span.try_minutes(count),
        _ => span.try_seconds(count),
    }?)
}

/// The first millisecond of the unit around `moment`, or the last.
fn round(moment: &ZonedDateTime, unit: char, up: bool) -> Result<ZonedDateTime, jiff::Error> {
    let start = floor(moment, unit)?;
    if up {
        floor(&add(&start, 1, unit)?, unit)?.checked_sub(Span::new().milliseconds(1))
    } else {
        Ok(start)
    }
}

fn floor(moment: &ZonedDateTime, unit: char) -> Result<ZonedDateTime, jiff::Error> {
    let whole_seconds = moment.with().subsec_nanosecond(0);
    match unit {
        'y' => moment.first_of_year()?.start_of_day(),
        'M' => moment.first_of_month()?.start_of_day(),
        'w' => {
            add(moment, -i64::from(moment.weekday().to_monday_zero_offset()), 'd')?.start_of_day()
        }
        'd' => moment.start_of_day(),
        'h' | 'H' => whole_seconds.second(0).minute(0).build(),
        'm' => whole_seconds.second(0).build(),
        _ => whole_seconds.build(),
    }
}
