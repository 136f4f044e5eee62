//! `cardinality`.

use serde::{Deserialize, Serialize};
use shoal_index::SegmentReader;
use shoal_mapping::{decode_i64, encode_i64};
use shoal_query::Options;
use shoal_search::columnar::Budget;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::answer::{Body, object};
use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::part::{Part, parts_of};
use crate::reduce::Reducer;
use crate::request::{Parsed, Scope};
use crate::shape::{Level, Reduce, Spec};
use crate::sketch::Distinct;
use crate::source::{Kind, Needs, Reader, Source};

const MAX_THRESHOLD: u32 = 40_000;
const HINTS: [&str; 5] = [
    "direct",
    "global_ordinals",
    "segment_ordinals",
    "save_time_heuristic",
    "save_memory_heuristic",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cardinality {
    threshold: usize,
}

pub(crate) fn cardinality(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Presence)?;
    options.choice("execution_hint", &HINTS.map(|hint| (hint, ())))?;
    let threshold = options.count("precision_threshold", 0)?.unwrap_or(3000);
    // A small threshold would save little, and make small counts wrong.
    let threshold = threshold.clamp(100, MAX_THRESHOLD) as usize;
    Ok((Spec::Cardinality(Cardinality { threshold }), Box::new(DistinctPlan { source, threshold })))
}

impl Cardinality {
    fn count(&self, parts: &[&Part]) -> u64 {
        if let [Part::Distinct(only)] = parts {
            return only.count();
        }
        let mut all = Distinct::default();
        parts_of!(parts.iter().copied(), Part::Distinct(it) => it)
            .for_each(|it| all.merge(it, self.threshold));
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
        let (reader, threshold, budget) =
            (Reader::new(&self.source, shard)?, self.threshold, shard.budget);
        let (hashes, owners, sketches) = Default::default();
        Ok(Box::new(DistinctCollector { reader, threshold, budget, hashes, owners, sketches }))
    }
}

struct DistinctCollector<'a> {
    reader: Reader<'a>,
    threshold: usize,
    budget: &'a Budget,
    /// Of the strings, by code.
    hashes: Vec<u64>,
    owners: Vec<Ordinal>,
    sketches: Vec<Distinct>,
}

/// Hashes a whole number alike whether an index holds it as one or as a fraction.
#[inline]
fn hash_number(kind: Kind, code: u64) -> u64 {
    let (number, whole) = (kind.number(code), kind.number(code) as i64);
    match kind {
        Kind::Long => xxh3_64(&decode_i64(code).to_le_bytes()),
        _ if whole as f64 == number => hash_number(Kind::Long, encode_i64(whole)),
        _ => !xxh3_64(&code.to_le_bytes()),
    }
}

impl<'a> Collector<'a> for DistinctCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { reader, threshold, budget, hashes, owners, sketches } = self;
        reader.read(block)?;
        budget.grow(sketches, block.owner_count, &Distinct::default())?;
        let unhashed = hashes.len() as u64..reader.strings.len() as u64;
        hashes.extend(unhashed.map(|code| xxh3_64(reader.strings.get(code))));
        let (kind, mut grown) = (reader.kind(), 0);
        for (&owner, &code) in
            reader.values.spread(block.owners, owners).iter().zip(&reader.values.codes)
        {
            let hash =
                if kind == Kind::Bytes { hashes[code as usize] } else { hash_number(kind, code) };
            grown += sketches[owner as usize].insert(hash, *threshold);
        }
        Ok(budget.charge(grown)?)
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        Ok(Part::Distinct(self.sketches.get(owner as usize).cloned().unwrap_or_default()))
    }
}
