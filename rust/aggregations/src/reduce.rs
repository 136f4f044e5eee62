//! Merging the shards' results into the response.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_base::cancel;
use shoal_mapping::Encoding;

use crate::answer::{Answer, Body, Group, Object, render_into};
use crate::error::text_and_numbers;
use crate::key::Key;
use crate::part::{Buckets, Part, parts_of};
use crate::spec::{Level, NamedSpec, Spec};
use crate::{Error, Result};

/// What shapes a response, besides the body of the request.
#[derive(Clone, Copy, Debug)]
pub struct Rendering {
    pub typed_keys: bool,
    pub total_as_int: bool,
    /// The setting `search.max_buckets`.
    pub max_buckets: usize,
}

/// One shard's results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partial {
    pub(crate) level: Level,
    /// One part for each aggregation, or none if the shard was skipped.
    pub(crate) parts: Vec<Part>,
    /// If the matches were sliced, `parts` are those of the first slice, and these of the others.
    pub(crate) later_slices: Vec<Vec<Part>>,
}

impl Partial {
    /// The results of the same aggregations over no documents.
    pub fn emptied(&self) -> Self {
        Self { level: self.level.clone(), parts: Vec::new(), later_slices: Vec::new() }
    }
}

/// The request as all indices together know it, and the parts of each shard or slice.
pub(crate) fn unpack(partials: Vec<Partial>) -> (Level, Vec<Vec<Part>>) {
    let mut level = partials.first().map(|first| first.level.clone()).unwrap_or_default();
    partials.iter().skip(1).for_each(|partial| level.complete_from(&partial.level));
    let slices = |partial: Partial| [partial.parts].into_iter().chain(partial.later_slices);
    (level, partials.into_iter().flat_map(slices).collect())
}

/// The `aggregations` of a response, from the results of one request on any number of shards.
/// Hits that tie keep the order of `partials`.
pub fn reduce(partials: Vec<Partial>, rendering: Rendering) -> Result<Value> {
    let (level, parts) = unpack(partials);
    let answers = Reducer::new(rendering).level(&level, parts)?;
    let mut response = Object::new();
    render_into(&mut response, answers, rendering.typed_keys);
    Ok(response.into())
}

/// The last phase of an aggregation.
pub(crate) trait Reduce {
    /// The prefix of its name under `typed_keys`.
    fn type_name(&self) -> &str;

    /// Merges the shards' parts. With none, the answer is that for no documents.
    fn reduce<'s>(&self, parts: Vec<Part>, below: &'s Level, reducer: &Reducer)
    -> Result<Body<'s>>;

    /// Whether the aggregation is a metric with a number called `name`. `None` asks for its only
    /// number.
    fn has_number(&self, _name: Option<&str>) -> bool {
        false
    }

    /// The number called `name`, without the cost of a whole answer. NaN stands for none.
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
}

impl NamedSpec {
    pub fn reduce(&self, parts: Vec<Part>, reducer: &Reducer) -> Result<Answer<'_>> {
        let spec = self.spec.as_reduce();
        let mut body = spec.reduce(parts, &self.below, reducer)?;
        if let Body::Many(many) = &mut body {
            for pipeline in &self.below.pipelines {
                cancel::check();
                pipeline.run_over(&mut many.groups);
            }
        }
        Ok(Answer { name: &self.name, type_name: spec.type_name(), meta: self.meta.as_ref(), body })
    }
}

pub(crate) struct Reducer {
    pub rendering: Rendering,
    buckets: Cell<usize>,
}

/// The shards' buckets of one key.
pub(crate) struct Merged {
    pub key: Key,
    pub count: u64,
    /// The sum of the cutoffs of the shards that returned it.
    pub covered: u64,
    /// The parts below the bucket, by shard and then by aggregation.
    pub parts: Vec<Vec<Part>>,
}

impl Merged {
    pub fn empty(key: Key) -> Self {
        Self { key, count: 0, covered: 0, parts: Vec::new() }
    }
}

impl Reducer {
    pub fn new(rendering: Rendering) -> Self {
        Self { rendering, buckets: Cell::new(0) }
    }

    fn level<'s>(&self, level: &'s Level, shards: Vec<Vec<Part>>) -> Result<Vec<Answer<'s>>> {
        let mut shards: Vec<_> = shards.into_iter().map(Vec::into_iter).collect();
        let mut answers = Vec::with_capacity(level.specs.len() + level.pipelines.len());
        for named in &level.specs {
            cancel::check();
            answers
                .push(named.reduce(shards.iter_mut().filter_map(Iterator::next).collect(), self)?);
        }
        for pipeline in &level.pipelines {
            cancel::check();
            pipeline.run_beside(&mut answers);
        }
        Ok(answers)
    }

    /// Refuses at once if `more` buckets would be too many.
    pub fn expect(&self, more: usize) -> Result<()> {
        if self.buckets.get().saturating_add(more) > self.rendering.max_buckets {
            return Err(Error::TooManyBuckets(self.rendering.max_buckets));
        }
        Ok(())
    }

    /// Finishes one of many buckets, which counts towards the limit.
    pub fn group<'s>(&self, merged: Merged, fields: Object, below: &'s Level) -> Result<Group<'s>> {
        self.expect(1)?;
        self.buckets.set(self.buckets.get() + 1);
        self.only_group(merged, fields, below)
    }

    pub fn only_group<'s>(
        &self,
        merged: Merged,
        fields: Object,
        below: &'s Level,
    ) -> Result<Group<'s>> {
        cancel::check();
        let answers = self.level(below, merged.parts)?;
        Ok(Group { key: merged.key, label: None, fields, count: merged.count, answers })
    }
}

/// Joins the shards' buckets by key, in increasing order.
pub(crate) fn merge_buckets(parts: Vec<Part>) -> Result<Vec<Merged>> {
    let mut all = Vec::new();
    for Buckets { list, cutoff, .. } in parts_of!(parts, Part::Buckets(buckets) => buckets) {
        all.extend(list.into_iter().map(|bucket| Merged {
            key: bucket.key,
            count: bucket.count,
            covered: cutoff.unwrap_or(0),
            parts: vec![bucket.parts],
        }));
    }
    unify_keys(&mut all)?;
    all.sort_by(|a, b| {
        cancel::check();
        a.key.cmp(&b.key)
    });
    all.dedup_by(|next, kept| {
        let same = next.key == kept.key;
        if same {
            kept.count += next.count;
            kept.covered += next.covered;
            kept.parts.append(&mut next.parts);
        }
        same
    });
    Ok(all)
}

/// Makes equal keys alike when a field is whole in one index and fractional in another. A whole
/// number that no double holds stays as it is.
pub(crate) fn unify_keys(all: &mut [Merged]) -> Result<()> {
    for member in 0..all.first().map_or(0, |first| first.key.members().len()) {
        let any =
            |test: fn(&Key) -> bool| all.iter().any(|bucket| test(&bucket.key.members()[member]));
        if any(|key| matches!(key, Key::Bytes(_))) && any(|key| key.number().is_some()) {
            return Err(text_and_numbers());
        }
        if any(|key| matches!(key, Key::Double(_))) {
            for key in all.iter_mut().map(|bucket| &mut bucket.key.members_mut()[member]) {
                if let Some(code) = key.code(Encoding::Float) {
                    *key = Key::Double(code);
                }
            }
        }
    }
    Ok(())
}
