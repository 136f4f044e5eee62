//! Functions of dates. Each takes its unit or pattern first, and may end with a time zone.

use jiff::tz::TimeZone;
use shoal_base::DateFormat;
use shoal_base::calendar::{Civil, DAY, Rounding, Unit, Zone, to_instant, to_local};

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
            call.strict(&[Date], Long, move |row| part(Civil::of(to_local(&rules, row.long(0)))))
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
                let [from, to] = [0, 1].map(|at| index(unit, row.long(at), &rules));
                Out::checked(to.checked_sub(from))
            })
        }
    }
    .map(Some)
}

pub(super) fn parse(format: &DateFormat, text: &str, zone: &TimeZone) -> Out {
    format.parse(text, zone, false).map_or_else(|error| Out::Fault(error.to_string()), Into::into)
}

fn unit(name: &str) -> Result<Unit> {
    match name {
        "millisecond" => Ok(Unit::Clock(1)),
        "decade" => Ok(Unit::Months(120)),
        "century" => Ok(Unit::Months(1200)),
        _ => Ok(Unit::calendar(name)?),
    }
}

fn part(name: &str) -> Result<fn(Civil) -> i64> {
    Ok(match name {
        "year" => |at| at.year,
        "quarter" => |at| ((at.time.month() + 2) / 3).into(),
        "month" => |at| at.time.month().into(),
        "day" => |at| at.time.day().into(),
        "day_of_year" => |at| at.time.day_of_year().into(),
        "day_of_week" => |at| at.time.weekday().to_sunday_one_offset().into(),
        "iso_day_of_week" => |at| at.time.weekday().to_monday_one_offset().into(),
        "iso_week" => |at| at.time.iso_week_date().week().into(),
        "hour" => |at| at.time.hour().into(),
        "minute" => |at| at.time.minute().into(),
        "minute_of_day" => |at| i64::from(at.time.hour()) * 60 + i64::from(at.time.minute()),
        "second" => |at| at.time.second().into(),
        "millisecond" => |at| at.time.millisecond().into(),
        _ => refuse!("[{name}] is not a part of a date"),
    })
}

/// Days and longer units keep the time on the clock.
fn add(unit: Unit, count: i64, instant: i64, zone: &TimeZone) -> Option<i64> {
    let span = match unit {
        _ if count == 0 => return Some(instant),
        Unit::Fixed(length) | Unit::Clock(length) => {
            return instant.checked_add(count.checked_mul(length)?);
        }
        Unit::Day | Unit::Week => {
            jiff::Span::new().try_days(count.checked_mul(unit.length() / DAY)?)
        }
        Unit::Months(months) => jiff::Span::new().try_months(count.checked_mul(months.into())?),
    };
    let moved = Civil::of(to_local(zone, instant)).checked_add(span.ok()?)?;
    Some(to_instant(zone, moved.millis()))
}

/// Numbers the units in order, so that a difference counts the boundaries between two instants.
fn index(unit: Unit, instant: i64, zone: &TimeZone) -> i64 {
    let local = to_local(zone, instant);
    match unit {
        Unit::Fixed(length) | Unit::Clock(length) => instant.div_euclid(length),
        Unit::Day => local.div_euclid(DAY),
        Unit::Week => (local.div_euclid(DAY) + 3).div_euclid(7),
        Unit::Months(months) => {
            let Civil { year, time } = Civil::of(local);
            (year * 12 + i64::from(time.month()) - 1).div_euclid(months.into())
        }
    }
}
