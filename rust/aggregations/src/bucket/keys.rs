//! Turning a source's values into the keys of buckets.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use shoal_mapping::{decode_f64, decode_i64, encode_i64};
use shoal_query::Options;
use shoal_search::calendar::{Rounder, Rounding, Unit, duration};
use shoal_search::columnar::double_code;

use super::include::{Include, Verdicts};
use crate::Result;
use crate::block::Block;
use crate::collector::Shard;
use crate::error::refuse;
use crate::part::Key;
use crate::source::{Kind, Reader, Source};

/// The steps of a histogram.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Interval {
    Numbers { width: f64, offset: f64 },
    Dates(Rounding),
}

impl Interval {
    pub fn of_numbers(options: &mut Options) -> Result<Self> {
        let Some(width) = options.number("interval", "a number above 0", |it| it > 0.0)? else {
            refuse!("[{}] needs an [interval]", options.owner);
        };
        let offset = options.number("offset", "a number", |_| true)?.unwrap_or(0.0);
        Ok(Self::Numbers { width, offset })
    }

    pub fn of_dates(options: &mut Options, source: &Source) -> Result<Self> {
        if options.get("interval").is_some() {
            refuse!(
                "[date_histogram] takes [calendar_interval] or [fixed_interval], not [interval]"
            );
        }
        let unit = match (options.text("calendar_interval")?, options.text("fixed_interval")?) {
            (Some(unit), None) => Unit::calendar(&unit)?,
            (None, Some(length)) => match duration(&length)? {
                length @ 1.. => Unit::Fixed(length),
                _ => refuse!("[fixed_interval] must be longer than nothing, not [{length}]"),
            },
            _ => refuse!("[date_histogram] needs either [calendar_interval] or [fixed_interval]"),
        };
        let offset = match options.get("offset").and_then(|millis| millis.as_i64()) {
            Some(millis) => duration(&format!("{millis}ms"))?,
            None => options.text("offset")?.map_or(Ok(0), |text| duration(&text))?,
        };
        Ok(Self::Dates(Rounding { unit, zone: source.format.zone(), offset }))
    }

    /// The key of the bucket that holds `value`.
    pub fn key(&self, value: f64) -> Key {
        match self {
            Self::Numbers { width, offset } => Key::Double(step(value, *width, *offset)),
            Self::Dates(rounding) => Key::Long(rounding.round(value as i64)),
        }
    }

    /// The key after `key`, unless numbers are too coarse there to tell it apart.
    pub fn next(&self, key: &Key) -> Option<Key> {
        match (self, key) {
            (Self::Dates(rounding), Key::Long(key)) => rounding.next(*key).map(Key::Long),
            _ => Some(self.key(key.number()? + 1.5 * self.width())).filter(|next| next > key),
        }
    }

    /// The usual distance between keys.
    pub fn width(&self) -> f64 {
        match self {
            Self::Numbers { width, .. } => *width,
            Self::Dates(rounding) => rounding.unit.length() as f64,
        }
    }
}

#[inline]
fn step(value: f64, width: f64, offset: f64) -> u64 {
    double_code(((value - offset) / width).floor() * width + offset)
}

/// A source with what is done to its values to make keys.
pub(super) struct KeySource {
    pub source: Source,
    pub interval: Option<Interval>,
    /// The least and the greatest code of a key.
    pub bounds: Option<(u64, u64)>,
    pub include: Option<Include>,
    /// Whether documents without a value get the null key.
    pub keep_missing: bool,
}

impl KeySource {
    pub fn new(source: Source, interval: Option<Interval>) -> Self {
        Self { source, interval, bounds: None, include: None, keep_missing: false }
    }

    pub fn kind(&self) -> Kind {
        match self.interval {
            Some(Interval::Numbers { .. }) => Kind::Double,
            Some(Interval::Dates(_)) => Kind::Long,
            None => self.source.kind,
        }
    }
}

pub(super) struct KeyReader<'a> {
    pub plan: &'a KeySource,
    /// Holds the codes of the keys that were last read, each once for a row.
    pub reader: Reader<'a>,
    rounder: Option<Rounder<'a>>,
    verdicts: Verdicts,
}

impl<'a> KeyReader<'a> {
    pub fn new(plan: &'a KeySource, shard: Shard<'a>) -> Result<Self> {
        let rounder = match &plan.interval {
            Some(Interval::Dates(rounding)) => Some(Rounder::new(rounding)),
            _ => None,
        };
        Ok(Self {
            plan,
            reader: Reader::new(&plan.source, shard)?,
            rounder,
            verdicts: Verdicts::default(),
        })
    }

    pub fn read(&mut self, block: &Block) -> Result<()> {
        self.reader.read(block)?;
        let kind = self.reader.kind();
        let values = &mut self.reader.values;
        let codes = values.codes.iter_mut();
        match (&self.plan.interval, &mut self.rounder) {
            (Some(Interval::Numbers { width, offset }), _) => {
                codes.for_each(|code| *code = step(kind.number(*code), *width, *offset));
            }
            (_, Some(rounder)) if kind == Kind::Long => rounder.round_codes(&mut values.codes),
            (_, Some(rounder)) => {
                codes.for_each(|code| *code = encode_i64(rounder.round(decode_f64(*code) as i64)));
            }
            _ => {}
        }
        if self.plan.interval.is_some() {
            values.bounds = None;
        }
        values.dedup();
        if let Some((least, greatest)) = self.plan.bounds {
            values.retain(|_, code| (least..=greatest).contains(&code));
        }
        if let Some(include) = &self.plan.include {
            self.verdicts.apply(include, &mut self.reader);
        }
        Ok(())
    }

    pub fn key(&self, code: Option<u64>) -> Key {
        match (code, self.plan.kind()) {
            (None, _) => Key::Null,
            (Some(code), Kind::Long) => Key::Long(decode_i64(code)),
            (Some(code), Kind::Double) => Key::Double(code),
            (Some(code), Kind::Bytes) => self.reader.key(code),
        }
    }

    /// Compares two keys. The null key is the least.
    #[inline]
    pub fn compare(&self, a: Option<u64>, b: Option<u64>) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) => self.reader.compare(a, b),
            _ => a.cmp(&b),
        }
    }
}
