//! Elasticsearch's named date formats, as patterns.

use super::pattern::{Item, Part, compile};

const OPTIONAL_TIME: &str = "uuuu[-MM[-dd]]['T'[HH[:mm[:ss[.SSS]]][XXX]]]";

/// The formats that also read a date with its last parts left out.
fn lenient_pattern(name: &str) -> Option<&'static str> {
    Some(match name {
        "date" | "year_month_day" | "strict_year_month_day" => "uuuu[-MM[-dd]]",
        "date_time" => "uuuu-MM-dd'T'HH:mm[:ss[.SSS]]XXX",
        "date_time_no_millis" => "uuuu-MM-dd'T'HH:mm[:ss][XXX]",
        "ordinal_date_time" => "uuuu-DDD'T'HH:mm[:ss[.SSS]]XXX",
        _ => return None,
    })
}

fn pattern(name: &str) -> Option<String> {
    let (basic, name) = name.strip_prefix("basic_").map_or((false, name), |rest| (true, rest));
    let pattern = match name {
        "date_optional_time" | "date_optional_time_nanos" | "iso8601" => OPTIONAL_TIME,
        "date" | "year_month_day" => "uuuu-MM-dd",
        "year" => "uuuu",
        "year_month" => "uuuu-MM",
        "date_hour" => "uuuu-MM-dd'T'HH",
        "date_hour_minute" => "uuuu-MM-dd'T'HH:mm",
        "date_hour_minute_second" => "uuuu-MM-dd'T'HH:mm:ss",
        "date_hour_minute_second_fraction" | "date_hour_minute_second_millis" => {
            "uuuu-MM-dd'T'HH:mm:ss.SSS"
        }
        "date_time" => "uuuu-MM-dd'T'HH:mm:ss[.SSS]XXX",
        "date_time_no_millis" => "uuuu-MM-dd'T'HH:mm:ssXXX",
        // This one is shoal's own: a timestamp as databases and Python write it.
        "sql_date_time" => "uuuu-MM-dd HH:mm[:ss[.SSS]][[ ]XXX]",
        "hour" => "HH",
        "hour_minute" => "HH:mm",
        "hour_minute_second" => "HH:mm:ss",
        "hour_minute_second_fraction" | "hour_minute_second_millis" => "HH:mm:ss.SSS",
        "ordinal_date" => "uuuu-DDD",
        "ordinal_date_time" => "uuuu-DDD'T'HH:mm:ss[.SSS]XXX",
        "ordinal_date_time_no_millis" => "uuuu-DDD'T'HH:mm:ssXXX",
        "time" => "HH:mm:ss.SSSXXX",
        "time_no_millis" => "HH:mm:ssXXX",
        "t_time" => "'T'HH:mm:ss.SSSXXX",
        "t_time_no_millis" => "'T'HH:mm:ssXXX",
        "week_date" | "weekyear_week_day" => "YYYY-'W'ww-e",
        "week_date_time" => "YYYY-'W'ww-e'T'HH:mm:ss.SSSXXX",
        "week_date_time_no_millis" => "YYYY-'W'ww-e'T'HH:mm:ssXXX",
        "weekyear" => "YYYY",
        "weekyear_week" => "YYYY-'W'ww",
        _ => return None,
    };
    Some(if basic { pattern.replace(['-', ':'], "") } else { pattern.to_owned() })
}

/// Named formats read a fraction of any length. Those that are not `strict_` also read numbers
/// without their leading zeros, where separators tell them apart.
pub(super) fn find(name: &str) -> Option<Vec<Item>> {
    let plain = name.strip_prefix("strict_").unwrap_or(name);
    let pattern = lenient_pattern(name).map(Into::into).or_else(|| pattern(plain))?;
    let mut items = compile(&pattern).expect("the patterns above are valid");
    relax(&mut items, plain == name && !name.starts_with("basic_") && name != "iso8601");
    Some(items)
}

fn relax(items: &mut [Item], short_numbers: bool) {
    for item in items {
        match item {
            Item::Fraction { least, most, .. } => (*least, *most) = (1, 9),
            Item::Number { part, least, .. } if short_numbers && *part != Part::WeekYear => {
                *least = 1
            }
            Item::Optional(inside) => relax(inside, short_numbers),
            _ => {}
        }
    }
}
