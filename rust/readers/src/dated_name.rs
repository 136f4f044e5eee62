//! Index names that hold a date from the document, such as `events-{at:%Y-%m}`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use shoal_base::DateFormat;
use shoal_shard::find_member;

use crate::convert::read_date;
use crate::{Documents, Order, Refused, quoted};

pub struct Placeholder {
    pub field: String,
    /// The `strftime` pattern that the date is written in, in UTC.
    pub pattern: String,
    /// The mapping's format for the field, if it has one.
    pub format: Option<DateFormat>,
}

pub struct DatedName {
    before: String,
    date: Placeholder,
    after: String,
    /// The milliseconds for which a name stays the same, so that most documents need no formatting.
    step: i64,
}

impl DatedName {
    pub fn new(before: String, date: Placeholder, after: String) -> Result<Self, String> {
        let mut name = Self { before, date, after, step: 1000 };
        let minute = 60_000;
        if name.at(0)? == name.at(60 * minute - 1)? {
            name.step = 60 * minute;
        }
        Ok(name)
    }

    pub fn at(&self, millis: i64) -> Result<String, String> {
        let moment = Timestamp::from_millisecond(millis).map_err(|_| "is out of range")?;
        let date = BrokenDownTime::from(&moment.to_zoned_datetime(TimeZone::UTC));
        let date = date.to_string(&self.date.pattern).map_err(|error| error.to_string())?;
        Ok(format!("{}{}{}", self.before, date.to_lowercase(), self.after))
    }

    /// Sorts JSON Lines by index, in their order. `lines` numbers them.
    pub fn split(
        &self,
        data: &[u8],
        lines: impl Iterator<Item = u64>,
    ) -> (BTreeMap<String, Documents>, Vec<Refused>) {
        let (mut parts, mut refused) = (BTreeMap::<_, Documents>::new(), Vec::new());
        let (mut latest, mut start) = (None, 0);
        for (line, end) in lines.zip(memchr::memchr_iter(b'\n', data).chain([data.len()])) {
            let document = data[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
            if document.is_empty() {
                continue;
            }
            match self.name_of(document, &mut latest) {
                Ok(name) => {
                    if !parts.contains_key(name) {
                        parts.insert(name.to_owned(), Documents::default());
                    }
                    let part = parts.get_mut(name).expect("it is there by now");
                    part.data.extend_from_slice(document);
                    part.data.push(b'\n');
                    part.lines.push(line);
                }
                Err(reason) => refused.push(Refused::new(line, reason, document)),
            }
        }
        (parts, refused)
    }

    fn name_of<'a>(
        &self,
        document: &[u8],
        latest: &'a mut Option<(i64, String)>,
    ) -> Result<&'a str, String> {
        let field = &self.date.field;
        // A dumped hit has its fields in `_source`.
        let in_source = || find_member(document, &format!("_source.{field}"));
        let found = (find_member(document, field))
            .and_then(|found| if found.is_some() { Ok(found) } else { in_source() })
            .map_err(|error| format!("the document is not a JSON object: {error}"))?;
        let json = (found.map(|raw| raw.get()).filter(|&json| json != "null"))
            .ok_or_else(|| format!("the document has no [{field}] to name its index by"))?;
        let unescaped = json.contains('\\').then(|| serde_json::from_str::<String>(json).ok());
        let text = unescaped.as_ref().and_then(Option::as_deref).unwrap_or(json.trim_matches('"'));
        let fault = |fault: &str| format!("{} in [{field}] {fault}", quoted(text));

        let millis = self.millis(text).map_err(fault)?;
        let period = millis.div_euclid(self.step);
        latest.take_if(|(known, _)| *known != period);
        let (_, name) = match latest {
            Some(known) => known,
            None => latest.insert((period, self.at(millis).map_err(|error| fault(&error))?)),
        };
        Ok(name)
    }

    fn millis(&self, text: &str) -> Result<i64, &'static str> {
        match &self.date.format {
            Some(format) => (format.parse(text, &TimeZone::UTC, false))
                .map_err(|_| "is not a date in the mapping's format"),
            // A shorter number is more likely seconds than a day of 1970.
            None if text.len() >= 12 && crate::numbers::is_plain(text) => {
                text.parse().map_err(|_| "is out of range")
            }
            None => (read_date(text, &Order::ALL, None).map(|moment| moment.millis()))
                .map_err(|_| "is not plainly a date; give the field a format in the mapping"),
        }
    }
}
