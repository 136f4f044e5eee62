//! What merging and rendering need to know of a request. It travels with each shard's results,
//! so that the node that reduces them needs no mapping.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::answer::{Answer, Body};
use crate::bucket::{Composite, Histogram, Listed, Single, Terms};
use crate::metric::{Cardinality, Percentiles, Stats, TopHits, WeightedAvg};
use crate::part::Part;
use crate::pipeline::Pipeline;
use crate::reduce::Reducer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub name: String,
    pub meta: Option<Value>,
    pub spec: Spec,
    /// Whether the index has all the fields that it reads, and so knows how to format them.
    pub mapped: bool,
    pub below: Level,
}

/// The aggregations of one `aggs` object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Level {
    pub shapes: Vec<Arc<Shape>>,
    /// Each comes after those whose results it reads.
    pub pipelines: Vec<Pipeline>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Spec {
    Single(Single),
    Listed(Listed),
    Terms(Terms),
    Histogram(Histogram),
    Composite(Composite),
    Stats(Stats),
    WeightedAvg(WeightedAvg),
    Cardinality(Cardinality),
    Percentiles(Percentiles),
    TopHits(TopHits),
}

/// The last phase of an aggregation.
pub(crate) trait Reduce {
    /// The prefix of its name under `typed_keys`.
    fn type_name(&self) -> &str;

    /// Merges the shards' parts. With none, the answer is that for no documents.
    fn reduce<'s>(&self, parts: Vec<Part>, below: &'s Level, reducer: &Reducer)
    -> Result<Body<'s>>;

    /// Whether it is a metric with a number of this name; `None` asks for its only one.
    fn has_number(&self, _name: Option<&str>) -> bool {
        false
    }

    /// That number, without the cost of a whole answer. NaN stands for none.
    fn number(&self, _parts: &[&Part], _name: Option<&str>) -> f64 {
        f64::NAN
    }
}

impl Spec {
    pub fn as_reduce(&self) -> &dyn Reduce {
        match self {
            Self::Single(spec) => spec,
            Self::Listed(spec) => spec,
            Self::Terms(spec) => spec,
            Self::Histogram(spec) => spec,
            Self::Composite(spec) => spec,
            Self::Stats(spec) => spec,
            Self::WeightedAvg(spec) => spec,
            Self::Cardinality(spec) => spec,
            Self::Percentiles(spec) => spec,
            Self::TopHits(spec) => spec,
        }
    }

    pub fn has_many_buckets(&self) -> bool {
        matches!(self, Self::Listed(_) | Self::Terms(_) | Self::Histogram(_) | Self::Composite(_))
    }
}

impl Shape {
    pub fn reduce(&self, parts: Vec<Part>, reducer: &Reducer) -> Result<Answer<'_>> {
        let spec = self.spec.as_reduce();
        let mut body = spec.reduce(parts, &self.below, reducer)?;
        if let Body::Many(many) = &mut body {
            for pipeline in &self.below.pipelines {
                pipeline.run_over(&mut many.groups);
            }
        }
        Ok(Answer { name: &self.name, type_name: spec.type_name(), meta: self.meta.as_ref(), body })
    }
}

impl Level {
    pub fn find(&self, name: &str) -> Option<(usize, &Shape)> {
        self.shapes.iter().map(Arc::as_ref).enumerate().find(|(_, shape)| shape.name == name)
    }

    /// Takes from another index's reading of the same request whatever this one lacks a field for.
    pub fn complete_from(&mut self, other: &Self) {
        for (shape, other) in self.shapes.iter_mut().zip(&other.shapes) {
            if Arc::ptr_eq(shape, other) || (shape.mapped && shape.below.shapes.is_empty()) {
                continue;
            }
            let shape = Arc::make_mut(shape);
            if !shape.mapped && other.mapped {
                (shape.spec, shape.mapped) = (other.spec.clone(), true);
            }
            shape.below.complete_from(&other.below);
        }
    }
}
