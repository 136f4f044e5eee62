use proptest::prelude::*;
use shoal_base::{DateFormat, parse_zone};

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
fn rarer_spellings_are_read() {
    for (spec, text, expected) in [
        ("date_time", "1900-01-01T08:05:43+08:05:43", "1900-01-01T00:00:00.000Z"),
        ("date_time", "2024-02-29T09:30UT", "2024-02-29T09:30:00.000Z"),
        ("date_time_no_millis", "2024-02-29T09:30", "2024-02-29T09:30:00.000Z"),
        ("date", "2024-02", "2024-02-01T00:00:00.000Z"),
        ("yyyy MMM ppd", "2024 Feb  3", "2024-02-03T00:00:00.000Z"),
        ("yyyy MMM ppd", "2024 Feb 13", "2024-02-13T00:00:00.000Z"),
        ("Mddyyyy Hmm", "2292024 930", "2024-02-29T09:30:00.000Z"),
        ("Mddyyyy Hmm", "12292024 1930", "2024-12-29T19:30:00.000Z"),
        ("yyyy-QQQ", "2024-Q3", "2024-07-01T00:00:00.000Z"),
        ("yyyy HH:mm O", "2024 09:30 GMT+5:30", "2024-01-01T04:00:00.000Z"),
        ("yyyy HH:mm a", "2024 01:30 PM", "2024-01-01T13:30:00.000Z"),
        ("yyyy HH:mm a", "2024 13:30 PM", "2024-01-01T13:30:00.000Z"),
        ("z:yyyy", "JST:2024", "2023-12-31T15:00:00.000Z"),
        ("VV-yyyy", "America/Port-au-Prince-2024", "2024-01-01T05:00:00.000Z"),
    ] {
        assert_eq!(read(spec, text, "UTC", false).as_deref(), Some(expected), "{spec} {text}");
    }
}

#[test]
fn a_zones_name_gives_its_own_offset() {
    for (name, zone, expected) in [
        ("PDT", "UTC", Some("17:00")),
        ("PST", "America/Los_Angeles", Some("18:00")),
        ("MST", "UTC", Some("17:00")),
        ("BST", "UTC", Some("09:00")),
        ("CEST", "Asia/Tokyo", Some("08:00")),
        ("CST", "UTC", Some("16:00")),
        ("CST", "Asia/Shanghai", Some("02:00")),
        ("IST", "Asia/Kolkata", Some("04:30")),
        ("IST", "UTC", None),
        ("XYZ", "UTC", None),
        ("India Standard Time", "UTC", Some("04:30")),
        ("Europe/Paris", "UTC", Some("08:00")),
    ] {
        let found = read("MM-dd HH:mm z yyyy", &format!("07-03 10:00 {name} 2021"), zone, false);
        assert_eq!(found, expected.map(|time| format!("2021-07-03T{time}:00.000Z")), "{name}");
    }
}

#[test]
fn zones_and_padding_are_written() {
    for (spec, zone, expected) in [
        ("z", "America/Los_Angeles", "PST"),
        ("z", "Asia/Shanghai", "Asia/Shanghai"),
        ("VV", "America/Los_Angeles", "America/Los_Angeles"),
        ("O OOOO", "+05:30", "GMT+5:30 GMT+05:30"),
        ("O ZZZZ", "UTC", "GMT GMT"),
        ("MMM ppd", "UTC", "Jan  1"),
    ] {
        assert_eq!(DateFormat::new(spec).unwrap().format(0, &parse_zone(zone).unwrap()), expected);
    }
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
