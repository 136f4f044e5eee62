//! Turning a source's values into the keys of buckets.

use std::cmp::Ordering;
use std::sync::Arc;

use shoal_base::Options;
use shoal_base::calendar::{Rounder, Rounding, Unit};
use shoal_base::units::parse_millis;
use shoal_index::SegmentReader;
use shoal_mapping::{decode_i64, encode_i64};
use shoal_search::columnar::double_code;

use super::include::{Include, IncludeCache};
use crate::Result;
use crate::block::Block;
use crate::collector::Shard;
use crate::error::refuse;
use crate::format::Format;
use crate::key::{Key, Kind};
use crate::source::{Origin, Reader, Source};
use crate::spec::Interval;

impl Interval {
    pub fn of_numbers(options: &mut Options) -> Result<Self> {
        let Some(width) = options.number("interval", "a number above 0", |width| width > 0.0)?
        else {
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
            (None, Some(length)) => match parse_millis(&length)? {
                length @ 1.. => Unit::Fixed(length),
                _ => refuse!("[fixed_interval] must be longer than nothing, not [{length}]"),
            },
            _ => refuse!("[date_histogram] needs either [calendar_interval] or [fixed_interval]"),
        };
        let offset = match options.get("offset").and_then(|millis| millis.as_i64()) {
            Some(millis) => parse_millis(&format!("{millis}ms"))?,
            None => options.text("offset")?.map_or(Ok(0), |text| parse_millis(&text))?,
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

    /// Whether the keys are a field's own numbers, and not dates, booleans or steps of a histogram.
    pub fn is_number_field(&self) -> bool {
        self.interval.is_none()
            && matches!(self.source.origin, Origin::Field(_, Some(_)))
            && matches!(self.source.format, Format::Raw | Format::Decimal(_))
    }

    pub fn kind(&self) -> Kind {
        match self.interval {
            Some(Interval::Numbers { .. }) => Kind::Double,
            Some(Interval::Dates(_)) => Kind::Long,
            None => self.source.kind,
        }
    }

    pub fn rounder(&self) -> Option<Rounder<'_>> {
        match &self.interval {
            Some(Interval::Dates(rounding)) => Some(Rounder::new(rounding)),
            _ => None,
        }
    }

    /// The code of the key for the code of one number, as [`KeyReader::read`] finds it for a block.
    #[inline]
    pub fn key_code(&self, code: u64, rounder: Option<&mut Rounder>) -> u64 {
        let kind = self.source.kind;
        match (&self.interval, rounder) {
            (Some(Interval::Numbers { width, offset }), _) => {
                step(kind.number(code), *width, *offset)
            }
            (_, Some(rounder)) if kind == Kind::Long => encode_i64(rounder.round(decode_i64(code))),
            (_, Some(rounder)) => encode_i64(rounder.round(kind.number(code) as i64)),
            _ => code,
        }
    }
}

/// About how many tuples the sources have in a shard, going by the dictionaries of their fields.
pub(super) fn likely_keys(sources: &[KeySource], segments: &[Arc<SegmentReader>]) -> Option<u64> {
    sources.iter().try_fold(1, |tuples: u64, keys| {
        let (Origin::Field(name, _), None) = (&keys.source.origin, &keys.interval) else {
            return None;
        };
        let mut fields = segments.iter().filter_map(|reader| reader.segment().field(name));
        let most = fields.try_fold(1, |most, field| Some(field.terms()?.len().max(most)))?;
        Some(tuples.saturating_mul(most))
    })
}

pub(super) struct KeyReader<'a> {
    pub plan: &'a KeySource,
    /// The reader holds the codes of the keys that were last read, each once for a row.
    pub reader: Reader<'a>,
    rounder: Option<Rounder<'a>>,
    include_cache: IncludeCache,
}

impl<'a> KeyReader<'a> {
    pub fn new(plan: &'a KeySource, shard: Shard<'a>) -> Result<Self> {
        Ok(Self {
            plan,
            reader: Reader::new(&plan.source, shard)?,
            rounder: plan.rounder(),
            include_cache: IncludeCache::default(),
        })
    }

    pub fn read(&mut self, block: &Block) -> Result<()> {
        self.reader.read(block)?;
        self.make_keys();
        Ok(())
    }

    /// Turns the values that the reader holds into keys.
    pub fn make_keys(&mut self) {
        let kind = self.reader.kind();
        let values = &mut self.reader.values;
        let codes = values.codes.iter_mut();
        match (&self.plan.interval, &mut self.rounder) {
            (Some(Interval::Numbers { width, offset }), _) => {
                codes.for_each(|code| *code = step(kind.number(*code), *width, *offset));
            }
            (_, Some(rounder)) if kind == Kind::Long => round_codes(rounder, &mut values.codes),
            (_, Some(rounder)) => {
                codes.for_each(|code| *code = encode_i64(rounder.round(kind.number(*code) as i64)));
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
            self.include_cache.apply(include, &mut self.reader);
        }
    }

    pub fn key(&self, code: Option<u64>) -> Key {
        match (code, self.plan.kind()) {
            (None, _) => Key::Null,
            (Some(code), Kind::Bytes) => self.reader.key(code),
            (Some(code), kind) => Key::of_code(kind.encoding(), code),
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

/// Rounds instants in the mapping's encoding. Events come in order, so most runs of them lie
/// in the span of the last, which a loop without branches can tell.
fn round_codes(rounder: &mut Rounder, codes: &mut [u64]) {
    for codes in codes.chunks_mut(64) {
        let std::ops::Range { start, end } = rounder.last_span().instants;
        let (first, last) = (encode_i64(start), encode_i64(end - 1));
        // The top bit of the result is clear only within the span, which is shorter than 2^62.
        let outside = |code: &u64| code.wrapping_sub(first) | last.wrapping_sub(*code);
        if start < end
            && outside(&codes[0]) >> 63 == 0
            && codes.iter().fold(0, |any, code| any | outside(code)) >> 63 == 0
        {
            codes.fill(encode_i64(rounder.last_span().key));
        } else {
            codes.iter_mut().for_each(|code| *code = encode_i64(rounder.round(decode_i64(*code))));
        }
    }
}
