//! `weighted_avg`.

use shoal_base::Options;
use shoal_index::SegmentReader;

use crate::Result;
use crate::answer::{Body, Object};
use crate::block::{Block, Ordinal, grow};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::part::{Part, Sum, parts_of};
use crate::reduce::{Reduce, Reducer};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Reader, Source};
use crate::spec::{Level, Spec, WeightedAvg};

pub(crate) fn weighted_avg(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let mut source = |name| -> Result<Source> {
        let mut options = Options::new(name, options.required(name)?)?;
        let source = Source::parse(&mut options, scope, Needs::Doubles)?;
        finish(&options).map(|()| source)
    };
    let plan = Sources { value: source("value")?, weight: source("weight")? };
    options.choice(
        "value_type",
        &["double", "float", "long", "integer", "number", "numeric"].map(|name| (name, ())),
    )?;
    Ok((Spec::WeightedAvg(WeightedAvg(Format::of_numbers(options)?)), Box::new(plan)))
}

impl Reduce for WeightedAvg {
    fn type_name(&self) -> &str {
        "weighted_avg"
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        _below: &'s Level,
        _reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let mut out = Object::new();
        self.0.put(&mut out, "value", self.number(&parts.iter().collect::<Vec<_>>(), None));
        Ok(Body::Metric(out))
    }

    fn has_number(&self, name: Option<&str>) -> bool {
        matches!(name, None | Some("value"))
    }

    fn number(&self, parts: &[&Part], _name: Option<&str>) -> f64 {
        let (mut values, mut weights) = (Sum::default(), Sum::default());
        for (value, weight) in parts_of!(parts.iter().copied(), Part::Weighted(a, b) => (*a, *b)) {
            values.merge(value);
            weights.merge(weight);
        }
        values.value() / weights.value()
    }
}

struct Sources {
    value: Source,
    weight: Source,
}

impl Plan for Sources {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let (values, weights) =
            (Reader::new(&self.value, shard)?, Reader::new(&self.weight, shard)?);
        Ok(Box::new(WeightedCollector { values, weights, sums: Vec::new() }))
    }
}

struct WeightedCollector<'a> {
    values: Reader<'a>,
    weights: Reader<'a>,
    sums: Vec<(Sum, Sum)>,
}

impl<'a> Collector<'a> for WeightedCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.values.enter(segment)?;
        self.weights.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        grow(&mut self.sums, block.owner_count, &Default::default());
        let (mut numbers, mut weights) = (Vec::new(), vec![None; block.len()]);
        self.weights.read_numbers(block, &mut numbers)?;
        for (at, &weight) in numbers.iter().enumerate() {
            if weights[self.weights.values.row(at)].replace(weight).is_some() {
                refuse!("[weighted_avg] met a document with more than one weight");
            }
        }
        self.values.read_numbers(block, &mut numbers)?;
        for (at, value) in numbers.into_iter().enumerate() {
            let row = self.values.values.row(at);
            if let Some(weight) = weights[row] {
                let sums = &mut self.sums[block.owners[row] as usize];
                sums.0.add(value * weight);
                sums.1.add(weight);
            }
        }
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let (values, weights) = self.sums.get(owner as usize).copied().unwrap_or_default();
        Ok(Part::Weighted(values, weights))
    }
}
