//! The names that the pattern letter `z` reads besides those of the zone database.
//!
//! A name stands for one offset all year: `PST` is eight hours behind even in July. Java reads a
//! name as some region that uses it, which moves Arizona's `MST` by an hour and `BST` to the Pacific.

/// The abbreviation, the English name, and minutes east of Greenwich. An abbreviation that several
/// regions share is North America's, as in RFC 822, or else is left out, as `IST` is.
const NAMES: &[(&str, &str, i32)] = &[
    ("UTC", "Coordinated Universal Time", 0),
    ("GMT", "Greenwich Mean Time", 0),
    ("SST", "Samoa Standard Time", -660),
    ("HST", "Hawaii Standard Time", -600),
    ("HDT", "Hawaii Daylight Time", -540),
    ("AKST", "Alaska Standard Time", -540),
    ("AKDT", "Alaska Daylight Time", -480),
    ("PST", "Pacific Standard Time", -480),
    ("PDT", "Pacific Daylight Time", -420),
    ("MST", "Mountain Standard Time", -420),
    ("MDT", "Mountain Daylight Time", -360),
    ("CST", "Central Standard Time", -360),
    ("CDT", "Central Daylight Time", -300),
    ("EST", "Eastern Standard Time", -300),
    ("EDT", "Eastern Daylight Time", -240),
    ("AST", "Atlantic Standard Time", -240),
    ("ADT", "Atlantic Daylight Time", -180),
    ("NST", "Newfoundland Standard Time", -210),
    ("NDT", "Newfoundland Daylight Time", -150),
    ("COT", "Colombia Standard Time", -300),
    ("PET", "Peru Standard Time", -300),
    ("VET", "Venezuela Time", -240),
    ("CLT", "Chile Standard Time", -240),
    ("CLST", "Chile Summer Time", -180),
    ("ART", "Argentina Standard Time", -180),
    ("UYT", "Uruguay Standard Time", -180),
    ("BRT", "Brasilia Standard Time", -180),
    ("BRST", "Brasilia Summer Time", -120),
    ("WET", "Western European Standard Time", 0),
    ("WEST", "Western European Summer Time", 60),
    ("BST", "British Summer Time", 60),
    ("", "Irish Standard Time", 60),
    ("CET", "Central European Standard Time", 60),
    ("CEST", "Central European Summer Time", 120),
    ("MEST", "Middle Europe Summer Time", 120),
    ("EET", "Eastern European Standard Time", 120),
    ("EEST", "Eastern European Summer Time", 180),
    ("MSK", "Moscow Standard Time", 180),
    ("MSD", "Moscow Summer Time", 240),
    ("TRT", "Turkey Time", 180),
    ("WAT", "West Africa Standard Time", 60),
    ("CAT", "Central Africa Time", 120),
    ("SAST", "South Africa Standard Time", 120),
    ("EAT", "East Africa Time", 180),
    ("", "Israel Standard Time", 120),
    ("IDT", "Israel Daylight Time", 180),
    ("", "Arabian Standard Time", 180),
    ("IRST", "Iran Standard Time", 210),
    ("IRDT", "Iran Daylight Time", 270),
    ("GST", "Gulf Standard Time", 240),
    ("PKT", "Pakistan Standard Time", 300),
    ("", "India Standard Time", 330),
    ("NPT", "Nepal Time", 345),
    ("ICT", "Indochina Time", 420),
    ("WIB", "Western Indonesia Time", 420),
    ("WITA", "Central Indonesia Time", 480),
    ("WIT", "Eastern Indonesia Time", 540),
    ("", "China Standard Time", 480),
    ("", "Taipei Standard Time", 480),
    ("HKT", "Hong Kong Standard Time", 480),
    ("SGT", "Singapore Standard Time", 480),
    ("MYT", "Malaysia Time", 480),
    ("PHT", "Philippine Standard Time", 480),
    ("JST", "Japan Standard Time", 540),
    ("KST", "Korean Standard Time", 540),
    ("ChST", "Chamorro Standard Time", 600),
    ("AWST", "Australian Western Standard Time", 480),
    ("ACST", "Australian Central Standard Time", 570),
    ("ACDT", "Australian Central Daylight Time", 630),
    ("AEST", "Australian Eastern Standard Time", 600),
    ("AEDT", "Australian Eastern Daylight Time", 660),
    ("NZST", "New Zealand Standard Time", 720),
    ("NZDT", "New Zealand Daylight Time", 780),
];

/// Seconds east of Greenwich.
pub(super) fn offset_of(abbreviation: &str) -> Option<i32> {
    NAMES.iter().find(|(short, ..)| *short == abbreviation).map(|(.., minutes)| minutes * 60)
}

/// Reads an English name from the start of `text`, as seconds east of Greenwich.
pub(super) fn read_long(text: &str) -> Option<(i32, &str)> {
    NAMES.iter().find_map(|(_, long, minutes)| Some((minutes * 60, text.strip_prefix(long)?)))
}
