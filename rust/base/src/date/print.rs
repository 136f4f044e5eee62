//! Writing a date by a compiled pattern. Optional sections are always written.

use std::fmt::{self, Write};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::pattern::{Item, Part};
use super::{EPOCH, zone_names};

struct Moment<'a> {
    instant: Timestamp,
    local: DateTime,
    offset: i32,
    zone: &'a TimeZone,
}

/// Gives nothing for a date beyond the years -9999 to 9999.
pub(super) fn print(items: &[Item], millis: i64, zone: &TimeZone) -> Option<String> {
    let instant = Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX);
    let offset = zone.to_offset(instant).seconds();
    let local = EPOCH
        .checked_add(SignedDuration::from_millis(millis.checked_add(i64::from(offset) * 1000)?))
        .ok()?;
    let moment = Moment { instant, local, offset, zone };
    let mut out = String::with_capacity(32);
    moment.write(items, &mut out).expect("a string takes any text");
    Some(out)
}

pub(super) fn shows_offset(items: &[Item]) -> bool {
    items.iter().any(|item| match item {
        Item::Optional(inside) => shows_offset(inside),
        _ => matches!(item, Item::Offset { .. }),
    })
}

impl Moment<'_> {
    fn write(&self, items: &[Item], out: &mut String) -> fmt::Result {
        let mut items = items.iter();
        while let Some(item) = items.next() {
            match *item {
                Item::Padding(width) => {
                    let mut padded = String::new();
                    if let Some(next) = items.next() {
                        self.write(std::slice::from_ref(next), &mut padded)?;
                    }
                    write!(out, "{padded:>width$}")?;
                }
                Item::Literal(letter) => out.push(letter),
                Item::Number { part, width, .. } => {
                    let value = self.value(part);
                    write!(out, "{}{:0width$}", if value < 0 { "-" } else { "" }, value.abs())?;
                }
                Item::Fraction { width, .. } => {
                    let value = self.local.subsec_nanosecond() / 10i32.pow(9 - width as u32);
                    write!(out, "{value:0width$}")?;
                }
                Item::Name { part, names, short } => {
                    let name = names[self.value(part) as usize - 1];
                    out.push_str(if short { name.get(..3).unwrap_or(name) } else { name });
                }
                Item::Offset { zero, colon, minutes } => {
                    self.write_offset(zero, colon, minutes, out)?
                }
                Item::GmtOffset { short } => {
                    out.push_str("GMT");
                    let hours = out.len() + 1;
                    self.write_offset(Some(""), true, !short, out)?;
                    if short && out.as_bytes().get(hours) == Some(&b'0') {
                        out.remove(hours);
                    }
                }
                Item::ZoneName if self.write_abbreviation(out) => {}
                Item::ZoneId | Item::ZoneName => match self.zone.iana_name() {
                    Some(name) => out.push_str(name),
                    None => self.write_offset(Some("Z"), true, true, out)?,
                },
                Item::Optional(ref inside) => self.write(inside, out)?,
            }
        }
        Ok(())
    }

    /// Writes nothing if the abbreviation would be read as another offset, as China's `CST` is.
    fn write_abbreviation(&self, out: &mut String) -> bool {
        let info = self.zone.to_offset_info(self.instant);
        let known = zone_names::offset_of(info.abbreviation()) == Some(self.offset);
        out.push_str(if known { info.abbreviation() } else { "" });
        known
    }

    fn write_offset(
        &self,
        zero: Option<&str>,
        colon: bool,
        minutes: bool,
        out: &mut String,
    ) -> fmt::Result {
        if let Some(zero) = zero.filter(|_| self.offset == 0) {
            return out.write_str(zero);
        }
        let total = self.offset.abs() / 60;
        write!(out, "{}{:02}", if self.offset < 0 { '-' } else { '+' }, total / 60)?;
        if minutes || total % 60 != 0 {
            write!(out, "{}{:02}", if colon { ":" } else { "" }, total % 60)?;
        }
        Ok(())
    }

    fn value(&self, part: Part) -> i16 {
        let (local, hour) = (self.local, i16::from(self.local.hour()));
        match part {
            Part::Year => local.year(),
            Part::ShortYear => local.year().rem_euclid(100),
            Part::WeekYear => local.iso_week_date().year(),
            Part::Quarter => (i16::from(local.month()) + 2) / 3,
            Part::Month => local.month().into(),
            Part::Week => local.iso_week_date().week().into(),
            Part::Day => local.day().into(),
            Part::DayOfYear => local.day_of_year(),
            Part::Weekday => local.weekday().to_monday_one_offset().into(),
            Part::Half => hour / 12 + 1,
            Part::Hour => hour,
            Part::ClockHour => (hour + 23) % 24 + 1,
            Part::HourOfHalf => hour % 12,
            Part::ClockHourOfHalf => (hour + 11) % 12 + 1,
            Part::Minute => local.minute().into(),
            Part::Second => local.second().into(),
        }
    }
}
