//! `histogram` and `date_histogram`.

use shoal_base::Options;
use shoal_index::{DocId, SegmentReader};
use shoal_mapping::encode_i64;
use shoal_search::Mask;

use super::keyed::Keyed;
use super::keys::KeySource;
use crate::Result;
use crate::answer::{Body, Many, Object};
use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Collector, Collectors, Node, Plan, Shard};
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::key::Key;
use crate::part::Part;
use crate::reduce::{Merged, Reduce, Reducer, merge_buckets};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Source};
use crate::spec::{Histogram, Interval, Level, Order, Spec};

pub(crate) fn histogram(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Numbers)?;
    let interval = Interval::of_numbers(options)?;
    parse(options, scope, source, interval)
}

pub(crate) fn date_histogram(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Dates)?;
    let interval = Interval::of_dates(options, &source)?;
    parse(options, scope, source, interval)
}

fn parse(
    options: &mut Options,
    scope: &Scope,
    source: Source,
    interval: Interval,
) -> Result<Parsed> {
    let format = source.format.clone();
    let extended = bounds(options, "extended_bounds", &format, scope)?;
    let hard = bounds(options, "hard_bounds", &format, scope)?;
    let beyond =
        |low: Option<f64>, high: Option<f64>| low.zip(high).is_some_and(|(low, high)| low > high);
    if beyond(hard[0], extended[0]) || beyond(extended[1], hard[1]) {
        refuse!("[extended_bounds] must lie within [hard_bounds]");
    }
    // Date bounds are rounded without the offset, which only the extended ones then get.
    let key = |value: f64| match &interval {
        Interval::Dates(rounding) => interval.key(value + rounding.offset as f64),
        Interval::Numbers { .. } => interval.key(value),
    };
    let mut keys = KeySource::new(source, Some(interval.clone()));
    if hard != [None, None] {
        let [least, greatest] = hard.map(|bound| match &interval {
            Interval::Dates(rounding) => Some(encode_i64(
                rounding.round((bound? as i64).saturating_add(rounding.offset)) - rounding.offset,
            )),
            Interval::Numbers { offset, .. } => Some(shoal_mapping::encode_f64(bound? + offset)),
        });
        // The upper bound of dates is exclusive.
        let short = u64::from(matches!(interval, Interval::Dates(_)));
        keys.bounds = Some((least.unwrap_or(0), greatest.map_or(u64::MAX, |code| code - short)));
    }
    let spec = Histogram {
        extended: extended.map(|bound| bound.map(key)),
        interval,
        format,
        order: Order::parse(options)?.unwrap_or_else(Order::by_key),
        min_count: options.count("min_doc_count", 0)?.unwrap_or(0).into(),
        keyed: options.flag("keyed")?.unwrap_or(false),
    };
    Ok((Spec::Histogram(spec), Box::new(EveryKey([keys]))))
}

fn bounds(
    options: &mut Options,
    name: &str,
    format: &Format,
    scope: &Scope,
) -> Result<[Option<f64>; 2]> {
    let Some(value) = options.get(name) else { return Ok([None, None]) };
    let mut options = Options::new(name, value)?;
    let mut read =
        |end| options.get(end).map(|bound| format.read(bound, scope.context.now)).transpose();
    let (min, max) = (read("min")?, read("max")?);
    finish(&options)?;
    if min.zip(max).is_some_and(|(min, max)| min > max)
        || min.iter().chain(&max).any(|bound| bound.is_infinite())
    {
        refuse!("[{name}] needs finite bounds, with [min] no greater than [max]");
    }
    Ok([min, max])
}

impl Histogram {
    /// Adds the empty buckets between and around `present`.
    fn fill(&self, mut present: Vec<Merged>, reducer: &Reducer) -> Result<Vec<Merged>> {
        let [low, high] = self.extended.clone();
        if !present.is_empty() || (low.is_some() && high.is_some()) {
            if let Some(low) =
                low.filter(|low| present.first().is_none_or(|first| *low < first.key))
            {
                present.insert(0, Merged::empty(low));
            }
            let high = high.filter(|high| present.last().is_none_or(|last| *high > last.key));
            present.extend(high.map(Merged::empty));
        }
        let mut filled: Vec<Merged> = Vec::with_capacity(present.len());
        for bucket in present {
            while let Some(next) = filled.last().and_then(|last| self.interval.next(&last.key))
                && next < bucket.key
            {
                reducer.expect(filled.len())?;
                filled.push(Merged::empty(next));
            }
            filled.push(bucket);
        }
        Ok(filled)
    }
}

impl Reduce for Histogram {
    fn type_name(&self) -> &str {
        match self.interval {
            Interval::Numbers { .. } => "histogram",
            Interval::Dates(_) => "date_histogram",
        }
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        below: &'s Level,
        reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let mut merged = merge_buckets(parts)?;
        match self.min_count {
            0 => merged = self.fill(merged, reducer)?,
            least => merged.retain(|bucket| bucket.count >= least),
        }
        reducer.expect(merged.len())?;
        let groups = self.order.arrange(merged, usize::MAX, below)?.into_iter().map(|bucket| {
            let fields = self.format.key_fields(&bucket.key);
            reducer.group(bucket, fields, below)
        });
        Ok(Body::Many(Many {
            head: Object::new(),
            groups: groups.collect::<Result<_>>()?,
            keyed: self.keyed,
        }))
    }
}

struct EveryKey([KeySource; 1]);

impl Plan for EveryKey {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        Ok(Box::new(HistogramCollector(Keyed::new(&self.0, node, shard)?)))
    }
}

struct HistogramCollector<'a>(Keyed<'a>);

impl<'a> Collector<'a> for HistogramCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.0.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.0.collect(block)
    }

    fn collect_segment(&mut self, segment: &SegmentReader) -> Result<bool> {
        self.0.collect_segment(segment)
    }

    fn collect_window(&mut self, base: DocId, mask: &Mask) -> Result<bool> {
        self.0.collect_window(base, mask)
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let buckets = self.0.owned_by(owner);
        self.0.list(&buckets).map(Part::Buckets)
    }

    fn below(&mut self, owner: Ordinal, key: &Key) -> Result<(&mut Collectors<'a>, Ordinal)> {
        self.0.below(owner, key)
    }
}
