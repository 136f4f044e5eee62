//! `range` and `date_range`.

use serde_json::Value;
use shoal_base::{Options, cancel, scalar_text};
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_mapping::{Encoding, encode_f64};
use shoal_search::Mask;
use shoal_search::expression::float;
use shoal_search::scorer::InRange;

use super::listed::{Classifier, ListedCollector};
use crate::Result;
use crate::answer::Object;
use crate::block::{Block, select};
use crate::collector::{BoxedCollector, Node, Plan, Shard};
use crate::error::{finish, refuse};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Reader, Source};
use crate::spec::{Listed, Spec};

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
        cancel::check();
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
        let (from, to) = (bound("from", f64::NEG_INFINITY)?, bound("to", f64::INFINITY)?);
        let first = codes_below(&source, options.get("from"), from);
        let past = codes_below(&source, options.get("to"), to);
        let codes = (first < past).then(|| (first as u64, (past - 1) as u64));
        ranges.push((from, to, options.text("key")?, codes));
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
    let entries = ranges.iter().map(|(from, to, key, _)| {
        cancel::check();
        let label =
            key.as_deref().map_or_else(|| format!("{}-{}", show(*from), show(*to)), Into::into);
        let mut fields = Object::new();
        if !keyed {
            fields.insert("key".into(), label.clone().into());
        }
        for (name, bound) in
            [("from", *from), ("to", *to)].into_iter().filter(|bound| bound.1.is_finite())
        {
            source.format.put(&mut fields, name, bound);
        }
        (label, fields)
    });
    let spec =
        Listed { type_name: type_name.into(), entries: entries.collect(), keyed, keep_empty: true };
    let bounds = ranges.iter().map(|(.., codes)| *codes).collect();
    Ok((Spec::Listed(spec), Box::new(Ranges { source, bounds })))
}

/// How many of the source's codes stand for a number below `bound`, which was read from `given`.
fn codes_below(source: &Source, given: Option<&Value>, bound: f64) -> u128 {
    let encoding = source.kind.encoding();
    if encoding == Encoding::Float {
        // A float field holds 0.1 as the nearest float, which a bound of 0.1 has to meet.
        let stored = if source.single_precision { f64::from(bound as f32) } else { bound };
        return encode_f64(if stored == 0.0 { -0.0 } else { stored }).into();
    }
    // As a double, a whole number past 2^53 would stand for its neighbours too.
    let exact = given.and_then(scalar_text).and_then(|text| source.format.whole(&text));
    let whole = exact.unwrap_or(bound.ceil() as i128);
    whole.saturating_sub(encoding.to_whole(0)).clamp(0, 1 << 64) as u128
}

struct Ranges {
    source: Source,
    /// The least and greatest code of each range, if it has any.
    bounds: Vec<Option<(u64, u64)>>,
}

impl Plan for Ranges {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let reader = Reader::new(&self.source, shard)?;
        let classifier = RangeClassifier { bounds: &self.bounds, reader, rows: Vec::new() };
        ListedCollector::boxed(classifier, self.bounds.len(), node, shard)
    }

    fn counts_segments(&self) -> bool {
        true
    }
}

struct RangeClassifier<'a> {
    bounds: &'a [Option<(u64, u64)>],
    reader: Reader<'a>,
    rows: Vec<u32>,
}

impl<'a> Classifier<'a> for RangeClassifier<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn classify(
        &mut self,
        block: &Block,
        mut found: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        self.reader.read(block)?;
        let (values, codes) = (&self.reader.values, self.reader.values.codes.as_slice());
        for (place, bounds) in self.bounds.iter().enumerate() {
            let Some((first, last)) = *bounds else { continue };
            if values.bounds.is_some_and(|(min, max)| max < first || min > last) {
                continue;
            }
            cancel::check_for(codes.len());
            select(codes.len(), &mut self.rows, |at| codes[at].wrapping_sub(first) <= last - first);
            if !values.aligned {
                self.rows.iter_mut().for_each(|at| *at = values.rows[*at as usize]);
                self.rows.dedup();
            }
            found(place, &self.rows)?;
        }
        Ok(())
    }

    fn count_window(
        &mut self,
        base: DocId,
        mask: &Mask,
        mut found: impl FnMut(usize, u32),
    ) -> bool {
        let Some(column) = self.reader.stored().map(|stored| stored.column) else { return false };
        let Some(numbers) = column.dense() else { return false };
        let (block, mut scans) = (numbers.block(base as usize / WINDOW), 0);
        for (place, bounds) in self.bounds.iter().enumerate() {
            cancel::check_at(place);
            let Some((min, max)) = *bounds else { continue };
            scans += usize::from(
                (block.min < min && min <= block.max) || (block.min <= max && max < block.max),
            );
            found(place, InRange { min, max }.count(block, mask));
        }
        column.note_scan(scans * block.rows());
        true
    }

    fn count_segment(&mut self, segment: &SegmentReader) -> Option<Vec<u32>> {
        /// Taking back a row that is not searchable costs about what scanning this many does.
        const ROWS_PER_HIDDEN_ROW: u32 = 32;
        let (column, rows) = (self.reader.stored()?.column, segment.max_doc());
        let numbers = column.dense()?;
        if rows - segment.num_docs() > rows / ROWS_PER_HIDDEN_ROW {
            return None;
        }
        let (sorted, mut hidden) = (column.sorted()?, Vec::new());
        for (at, doc) in segment.hidden_rows().enumerate() {
            cancel::check_at(at);
            hidden.push(numbers.get(doc as usize));
        }
        let count = |(min, max)| {
            cancel::check_for(hidden.len() + 64);
            let taken_back = hidden.iter().filter(|value| (min..=max).contains(*value)).count();
            sorted.count(min, max) as u32 - taken_back as u32
        };
        Some(self.bounds.iter().map(|bounds| bounds.map_or(0, count)).collect())
    }
}
