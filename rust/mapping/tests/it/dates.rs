use proptest::prelude::*;
use shoal_mapping::{DateFormat, parse_zone};

fn iso(millis: i64) -> String {
    DateFormat::default().format(millis, &parse_zone("UTC").unwrap())
}

fn read(spec: &str, text: &str, zone: &str, round_up: bool) -> Option<String> {
    let now = 1_709_213_445_678; // Thursday 2024-02-29T13:30:45.678Z
    let format = DateFormat::new(spec).unwrap();
    format.parse_math(text, now, &parse_zone(zone).unwrap(), round_up).ok().map(iso)
}

#[test]
fn formats_read_what_they_should() {
    for (spec, text, expected) in [
        ("strict_date_optional_time", "2024", "2024-01-01T00:00:00.000Z"),
        ("strict_date_optional_time", "2024-02-29T09", "2024-02-29T09:00:00.000Z"),
        ("strict_date_optional_time", "2024-02-29T09:30:00,25+0800", "2024-02-29T01:30:00.250Z"),
        ("strict_date_optional_time", "1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999Z"),
        ("date_optional_time", "2024-2-9T1:2:3", "2024-02-09T01:02:03.000Z"),
        ("basic_date_time", "20240229T093000.5-01", "2024-02-29T10:30:00.500Z"),
        ("week_date", "2020-W53-5", "2021-01-01T00:00:00.000Z"),
        ("ordinal_date", "2024-366", "2024-12-31T00:00:00.000Z"),
        ("epoch_second", "1.5", "1970-01-01T00:00:01.500Z"),
        ("epoch_millis", "-1", "1969-12-31T23:59:59.999Z"),
        ("dd/MMM/yyyy:HH:mm:ss Z", "10/Oct/2000:13:55:36 -0700", "2000-10-10T20:55:36.000Z"),
        ("M/d/yy h:mm a", "3/4/25 12:05 AM", "2025-03-04T00:05:00.000Z"),
        ("yyyy年M月d日", "2024年3月1日", "2024-03-01T00:00:00.000Z"),
        ("yyyy-MM-dd[ HH:mm] VV", "2024-07-01 Europe/Paris", "2024-06-30T22:00:00.000Z"),
        ("yyyyMMdd||epoch_millis", "5", "1970-01-01T00:00:00.005Z"),
    ] {
        assert_eq!(read(spec, text, "UTC", false).as_deref(), Some(expected), "{spec} {text}");
    }
}

#[test]
fn wrong_dates_and_formats_are_refused() {
    for text in [
        "2023-02-29",
        "2024-2-9",
        "2024-02-29 09:30:00",
        "2024-02-29T24:00",
        "",
        "now+1x",
        "now/2d",
        "now+99999999999y",
    ] {
        assert_eq!(read("strict_date_optional_time", text, "UTC", false), None, "{text}");
    }
    for spec in ["", "no_such_name", "yyyy[-MM", "'T", "yyyy||"] {
        assert!(DateFormat::new(spec).is_err(), "{spec}");
    }
    assert!(parse_zone("Mars/Olympus").is_err() && parse_zone("+25:00").is_err());
}

#[test]
fn the_last_day_of_the_calendar_is_a_date() {
    let millis =
        DateFormat::default().parse("9999-12-31T23:59:59Z", &parse_zone("UTC").unwrap(), false);
    assert_eq!(millis.as_ref().unwrap(), &253_402_300_799_000);
    assert_eq!(iso(millis.unwrap()), "9999-12-31T23:59:59.000Z");
}

#[test]
fn math_and_rounding_follow_the_zone() {
    for (text, zone, round_up, expected) in [
        ("now/w", "UTC", false, "2024-02-26T00:00:00.000Z"),
        ("now+1y/M", "UTC", true, "2025-02-28T23:59:59.999Z"),
        ("now-1h/h", "+05:30", false, "2024-02-29T12:30:00.000Z"),
        ("2024-01-31||+1M/d", "UTC", false, "2024-02-29T00:00:00.000Z"),
        ("2024-03-31||/d", "Europe/Paris", true, "2024-03-31T21:59:59.999Z"),
        ("2024-02-29", "Asia/Shanghai", true, "2024-02-29T15:59:59.999Z"),
        ("2024-03-31T02:30", "Europe/Paris", false, "2024-03-31T01:30:00.000Z"),
    ] {
        let found = read("strict_date_optional_time", text, zone, round_up);
        assert_eq!(found.as_deref(), Some(expected), "{text}");
    }
}

proptest! {
    #[test]
    fn what_is_written_is_read_back(millis in -2_000_000_000_000i64..200_000_000_000_000) {
        let zone = parse_zone("-03:30").unwrap();
        for spec in ["date_time", "basic_week_date_time", "ordinal_date_time", "EEEE d MMMM yyyy hh:mm:ss.SSS a"] {
            let format = DateFormat::new(spec).unwrap();
            prop_assert_eq!(format.parse(&format.format(millis, &zone), &zone, false).unwrap(), millis);
        }
    }
}
