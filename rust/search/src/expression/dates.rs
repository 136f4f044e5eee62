//! Functions of dates. Each takes its unit or pattern first, and may end with a time zone.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use shoal_base::DateFormat;
use shoal_base::calendar::{DAY, Rounding, Unit, Zone, local_millis, timestamp};

use super::Type::{Date, Long, Text};
use super::kernel::Out;
use super::{Call, Expression};
use crate::Result;
use crate::error::refuse;

pub(super) fn function(call: &mut Call) -> Result<Option<Expression>> {
    let values = match call.name {
        "date_part" | "date_trunc" | "date_format" | "date_parse" => 1,
        "date_add" | "date_diff" => 2,
        _ => return Ok(None),
    };
    let zone = call.setting(1 + values)?.map_or(Ok(Zone::utc()), |name| Zone::new(&name))?;
    let (setting, rules) = (call.setting(0)?.unwrap_or_default(), zone.rules.clone());
    match call.name {
        "date_part" => {
            let part = part(&setting)?;
            call.strict(&[Date], Long, move |row| i64::from(part(local(&rules, row.long(0)))))
        }
        "date_trunc" => {
            let rounding = Rounding { unit: unit(&setting)?, zone, offset: 0 };
            call.strict(&[Date], Date, move |row| rounding.round(row.long(0)))
        }
        "date_format" => {
            let format = DateFormat::new(&setting)?;
            call.strict(&[Date], Text, move |row| format.format(row.long(0), &rules))
        }
        "date_parse" => {
            let format = DateFormat::new(&setting)?;
            call.strict(&[Text], Date, move |row| parse(&format, row.text(0), &rules))
        }
        "date_add" => {
            let unit = unit(&setting)?;
            call.strict(&[Long, Date], Date, move |row| {
                Out::checked(add(unit, row.long(0), row.long(1), &rules))
            })
        }
        _ => {
            let unit = unit(&setting)?;
            call.strict(&[Date; 2], Long, move |row| {
                index(unit, row.long(1), &rules) - index(unit, row.long(0), &rules)
            })
        }
    }
    .map(Some)
}

pub(super) fn parse(format: &DateFormat, text: &str, zone: &TimeZone) -> Out {
    format.parse(text, zone, false).map_or_else(|error| Out::Fault(error.to_string()), Into::into)
}

fn local(zone: &TimeZone, instant: i64) -> DateTime {
    zone.to_datetime(timestamp(instant))
}

fn unit(name: &str) -> Result<Unit> {
    match name {
        "millisecond" => Ok(Unit::Clock(1)),
        "decade" => Ok(Unit::Months(120)),
        "century" => Ok(Unit::Months(1200)),
        _ => Ok(Unit::calendar(name)?),
    }
}

fn part(name: &str) -> Result<fn(DateTime) -> i16> {
    Ok(match name {
        "year" => |time| time.year(),
        "quarter" => |time| ((time.month() + 2) / 3).into(),
        "month" => |time| time.month().into(),
        "day" => |time| time.day().into(),
        "day_of_year" => |time| time.day_of_year(),
        "day_of_week" => |time| time.weekday().to_sunday_one_offset().into(),
        "iso_day_of_week" => |time| time.weekday().to_monday_one_offset().into(),
        "iso_week" => |time| time.iso_week_date().week().into(),
        "hour" => |time| time.hour().into(),
        "minute" => |time| time.minute().into(),
        "minute_of_day" => |time| i16::from(time.hour()) * 60 + i16::from(time.minute()),
        "second" => |time| time.second().into(),
        "millisecond" => |time| time.millisecond(),
        _ => refuse!("[{name}] is not a part of a date"),
    })
}

/// Days and longer units keep the time on the clock.
fn add(unit: Unit, count: i64, instant: i64, zone: &TimeZone) -> Option<i64> {
    let span = match unit {
        Unit::Fixed(length) | Unit::Clock(length) => {
            return instant.checked_add(count.checked_mul(length)?);
        }
        Unit::Day | Unit::Week => {
            jiff::Span::new().try_days(count.checked_mul(unit.length() / DAY)?)
        }
        Unit::Months(months) => jiff::Span::new().try_months(count.checked_mul(months.into())?),
    };
    let moved = timestamp(instant).to_zoned_datetime(zone.clone()).checked_add(span.ok()?).ok()?;
    Some(moved.timestamp().as_millisecond())
}

/// Numbers the units in order, so that a difference counts the boundaries between two instants.
fn index(unit: Unit, instant: i64, zone: &TimeZone) -> i64 {
    let time = local(zone, instant);
    match unit {
        Unit::Fixed(length) | Unit::Clock(length) => {
            timestamp(instant).as_millisecond().div_euclid(length)
        }
        Unit::Day => local_millis(time).div_euclid(DAY),
        Unit::Week => (local_millis(time) + 3 * DAY).div_euclid(7 * DAY),
        Unit::Months(months) => {
            (i64::from(time.year()) * 12 + i64::from(time.month()) - 1).div_euclid(months.into())
        }
    }
}
