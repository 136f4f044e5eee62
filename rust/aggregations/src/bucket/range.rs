//! `range` and `date_range`.

use serde_json::Value;
use shoal_index::SegmentReader;
use shoal_query::Options;
use shoal_search::expression::float;

use super::listed::{Listed, ListedCollector, Sorter};
use crate::Result;
use crate::answer::Object;
use crate::block::{Block, select};
use crate::collector::{BoxedCollector, Node, Plan, Shard};
use crate::error::refuse;
use crate::request::{Parsed, Scope, finish};
use crate::shape::Spec;
use crate::source::{Needs, Reader, Source};

pub(crate) fn range(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let type_name = options.owner;
    let source = Source::parse(
        options,
        scope,
        if type_name == "range" { Needs::Numbers } else { Needs::Dates },
    )?;
    let keyed = options.flag("keyed")?.unwrap_or(false);
    let mut ranges = Vec::new();
    for range in options.required("ranges")?.as_array().into_iter().flatten() {
        let mut options = Options::new("ranges", range)?;
        let mut bound = |name, open| {
            let Some(value) = options.get(name) else { return Ok(open) };
            let read = |value: &Value| source.format.read(value, scope.context.now);
            // A number means what the date format makes of it, which may be seconds or a year.
            match value.as_i64().filter(|_| type_name == "date_range") {
                Some(whole) => read(&whole.to_string().into()).or_else(|_| read(value)),
                None => read(value),
            }
        };
        ranges.push((
            bound("from", f64::NEG_INFINITY)?,
            bound("to", f64::INFINITY)?,
            options.text("key")?,
        ));
        finish(&options)?;
    }
    if ranges.is_empty() {
        refuse!("[{type_name}] needs a list of one or more [ranges]");
    }
    ranges.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));

    let show = |bound: f64| match bound.is_finite() {
        true => source.format.show(bound).unwrap_or_else(|| float(bound)),
        false => "*".into(),
    };
    let entries = ranges.iter().map(|(from, to, key)| {
        let label =
            key.as_deref().map_or_else(|| format!("{}-{}", show(*from), show(*to)), Into::into);
        let mut fields = Object::new();
        if !keyed {
            fields.insert("key".into(), label.clone().into());
        }
        for (name, bound) in
            [("from", *from), ("to", *to)].into_iter().filter(|it| it.1.is_finite())
        {
            source.format.put(&mut fields, name, bound);
        }
        (label, fields)
    });
    let spec =
        Listed { type_name: type_name.into(), entries: entries.collect(), keyed, keep_empty: true };
    // A float field holds 0.1 as the nearest float, which a bound of 0.1 has to meet.
    let stored = |bound: f64| if source.single_precision { f64::from(bound as f32) } else { bound };
    let bounds = ranges.iter().map(|(from, to, _)| (stored(*from), stored(*to))).collect();
    Ok((Spec::Listed(spec), Box::new(Ranges { source, bounds })))
}

struct Ranges {
    source: Source,
    /// From, inclusive, and to, exclusive.
    bounds: Vec<(f64, f64)>,
}

impl Plan for Ranges {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let reader = Reader::new(&self.source, shard)?;
        let sorter =
            RangeSorter { bounds: &self.bounds, reader, numbers: Vec::new(), rows: Vec::new() };
        ListedCollector::boxed(sorter, self.bounds.len(), node, shard)
    }
}

struct RangeSorter<'a> {
    bounds: &'a [(f64, f64)],
    reader: Reader<'a>,
    numbers: Vec<f64>,
    rows: Vec<u32>,
}

impl<'a> Sorter<'a> for RangeSorter<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn sort(
        &mut self,
        block: &Block,
        mut found: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        self.reader.read_numbers(block, &mut self.numbers)?;
        let (values, numbers) = (&self.reader.values, self.numbers.as_slice());
        let known = values
            .bounds
            .map(|(min, max)| (self.reader.kind().number(min), self.reader.kind().number(max)));
        for (place, &(from, to)) in self.bounds.iter().enumerate() {
            if known.is_some_and(|(min, max)| max < from || min >= to) {
                continue;
            }
            select(numbers.len(), &mut self.rows, |at| (from <= numbers[at]) & (numbers[at] < to));
            if !values.aligned {
                self.rows.iter_mut().for_each(|at| *at = values.rows[*at as usize]);
                self.rows.dedup();
            }
            found(place, &self.rows)?;
        }
        Ok(())
    }
}
