//! `cardinality`.

use shoal_base::{Options, cancel};
use shoal_index::SegmentReader;
use xxhash_rust::xxh3::xxh3_64;

use super::distinct_count::DistinctCountPlan;
use crate::Result;
use crate::answer::{Body, object};
use crate::block::{Block, Ordinal, grow};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::error::refuse;
use crate::key::Kind;
use crate::part::{DistinctValues, Part, parts_of};
use crate::reduce::{Reduce, Reducer};
use crate::scope::{Parsed, Scope};
use crate::sketch::Distinct;
use crate::source::{Needs, Reader, Source};
use crate::spec::{Cardinality, Level, Spec};

const MAX_THRESHOLD: u32 = 40_000;
const HINTS: [&str; 5] = [
    "direct",
    "global_ordinals",
    "segment_ordinals",
    "save_time_heuristic",
    "save_memory_heuristic",
];

pub(crate) fn cardinality(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Presence)?;
    options.choice("execution_hint", &HINTS.map(|hint| (hint, ())))?;
    let threshold = options.count("precision_threshold", 0)?;
    if options.flag("exact")? == Some(true) {
        if threshold.is_some() {
            refuse!("[cardinality] takes no [precision_threshold] with [exact]");
        }
        let spec = Cardinality { threshold: None };
        return Ok((Spec::Cardinality(spec), Box::new(DistinctCountPlan(source))));
    }
    // A small threshold would save little, and make small counts wrong.
    let threshold = threshold.unwrap_or(3000).clamp(100, MAX_THRESHOLD) as usize;
    Ok((
        Spec::Cardinality(Cardinality { threshold: Some(threshold) }),
        Box::new(DistinctPlan { source, threshold }),
    ))
}

impl Cardinality {
    pub fn count(&self, parts: &[&Part]) -> u64 {
        let Some(threshold) = self.threshold else {
            let shards =
                parts_of!(parts.iter().copied(), Part::DistinctValues(values) => &**values);
            return DistinctValues::count(shards);
        };
        if let [Part::Distinct(only)] = parts {
            return only.count();
        }
        let mut all = Distinct::default();
        parts_of!(parts.iter().copied(), Part::Distinct(sketch) => sketch)
            .for_each(|sketch| all.merge(sketch, threshold));
        all.count()
    }
}

impl Reduce for Cardinality {
    fn type_name(&self) -> &str {
        "cardinality"
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        _below: &'s Level,
        _reducer: &Reducer,
    ) -> Result<Body<'s>> {
        Ok(Body::Metric(object([("value", self.count(&parts.iter().collect::<Vec<_>>()).into())])))
    }

    fn has_number(&self, name: Option<&str>) -> bool {
        matches!(name, None | Some("value"))
    }

    fn number(&self, parts: &[&Part], _name: Option<&str>) -> f64 {
        self.count(parts) as f64
    }
}

struct DistinctPlan {
    source: Source,
    threshold: usize,
}

impl Plan for DistinctPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let (reader, threshold) = (Reader::new(&self.source, shard)?, self.threshold);
        let (hashes, rows_seen, owners, sketches) = Default::default();
        Ok(Box::new(DistinctCollector { reader, threshold, hashes, rows_seen, owners, sketches }))
    }
}

struct DistinctCollector<'a> {
    reader: Reader<'a>,
    threshold: usize,
    /// The hash of each string, by its code, once there have been about as many rows as strings.
    hashes: Vec<u64>,
    rows_seen: usize,
    owners: Vec<Ordinal>,
    sketches: Vec<Distinct>,
}

/// Hashes a whole number alike whether an index holds it as one or as a fraction.
#[inline]
fn hash_number(kind: Kind, code: u64) -> u64 {
    if kind == Kind::Double && kind.number(code).fract() != 0.0 {
        return !xxh3_64(&code.to_le_bytes());
    }
    match i64::try_from(kind.encoding().to_whole(code)) {
        Ok(whole) => xxh3_64(&whole.to_le_bytes()),
        Err(_) if kind == Kind::Double && kind.number(code).abs() >= 2f64.powi(64) => {
            !xxh3_64(&code.to_le_bytes())
        }
        Err(_) => xxh3_64(&kind.encoding().to_whole(code).to_le_bytes()),
    }
}

impl<'a> Collector<'a> for DistinctCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { reader, threshold, hashes, rows_seen, owners, sketches } = self;
        reader.read(block)?;
        grow(sketches, block.owner_count, &Distinct::default());
        let hash_string = |code: u64| {
            cancel::check_at(code as usize);
            xxh3_64(reader.strings.get(code))
        };
        *rows_seen += block.len();
        if 4 * *rows_seen >= reader.strings.len() {
            hashes.extend((hashes.len() as u64..reader.strings.len() as u64).map(hash_string));
        }
        let kind = reader.kind();
        for (&owner, &code) in
            reader.values.per_code(block.owners, owners).iter().zip(&reader.values.codes)
        {
            let hash = match kind {
                Kind::Bytes => {
                    hashes.get(code as usize).copied().unwrap_or_else(|| hash_string(code))
                }
                _ => hash_number(kind, code),
            };
            sketches[owner as usize].insert(hash, *threshold);
        }
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        Ok(Part::Distinct(self.sketches.get(owner as usize).cloned().unwrap_or_default()))
    }
}
