use std::time::Duration;

use shoal_base::units::{parse_bytes, parse_interval, parse_millis, parse_nanos};

#[test]
fn durations_are_a_whole_number_and_a_unit() {
    for (text, nanos) in [("0", 0), ("7nanos", 7), (" 2 ms ", 2_000_000), ("-1m", -60_000_000_000)]
    {
        assert_eq!(parse_nanos(text), Some(nanos), "{text}");
    }
    for text in ["", "5", "s", "1.5s", "1M", "1w", "1e3s", "99999999999999999999d"] {
        assert_eq!(parse_nanos(text), None, "{text}");
    }
}

#[test]
fn a_length_for_dates_is_whole_milliseconds() {
    assert_eq!(parse_millis("-6h").unwrap(), -21_600_000);
    assert!(parse_millis("1500micros").is_err());
    assert!(parse_millis("99999999999d").is_err());
}

#[test]
fn an_interval_can_be_off_but_not_negative() {
    assert_eq!(parse_interval("-1").unwrap(), None);
    assert_eq!(parse_interval("500ms").unwrap(), Some(Duration::from_millis(500)));
    assert_eq!(parse_interval("99999999999d").unwrap(), Some(Duration::from_nanos(u64::MAX)));
    assert!(parse_interval("-2s").is_err());
}

#[test]
fn sizes_count_in_powers_of_1024() {
    for (text, bytes) in
        [("0", Some(0)), ("1.5KB", Some(1536)), ("2m", Some(2 << 20)), ("-1", None)]
    {
        assert_eq!(parse_bytes(text).unwrap(), bytes, "{text}");
    }
    for text in ["", "5", "kb", "-2kb", "1e3kb", "1.2.3kb", "1xb"] {
        assert!(parse_bytes(text).is_err(), "{text}");
    }
}
