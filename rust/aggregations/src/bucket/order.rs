//! The `order` of terms and histograms.

use std::cmp::Ordering;

use shoal_base::{Options, one_or_many};

use crate::Result;
use crate::direction::{compare_numbers, directed, is_descending};
use crate::error::refuse;
use crate::part::{Bucket, Part, parts_of};
use crate::path::Path;
use crate::reduce::Merged;
use crate::spec::{By, Level, Order, Spec};
use crate::statistic::Statistic;

/// How the first criterion of an order combines over the shards.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leading {
    Key,
    /// A count or a sum.
    Additive,
    /// The greatest maximum or the least minimum, with nothing but the key to break ties.
    Extreme,
    Other,
}

/// What an order needs to know of some buckets, which are numbered from 0.
pub(super) trait Candidates {
    fn len(&self) -> usize;

    fn count(&self, at: usize) -> u64;

    fn compare_keys(&self, a: usize, b: usize) -> Ordering;

    /// Calls `read` with the parts of one aggregation below a bucket.
    fn with_parts(
        &mut self,
        at: usize,
        child: usize,
        read: impl FnOnce(&[&Part]) -> f64,
    ) -> Result<f64>;
}

impl Order {
    pub(super) fn by_count() -> Self {
        Self(vec![(By::Count, true)])
    }

    pub(super) fn by_key() -> Self {
        Self(vec![(By::Key, false)])
    }

    pub(super) fn parse(options: &mut Options) -> Result<Option<Self>> {
        let Some(order) = options.get("order") else { return Ok(None) };
        let mut criteria = Vec::new();
        for criterion in one_or_many(order) {
            let Some(entries) = criterion.as_object().filter(|entries| !entries.is_empty()) else {
                refuse!("[order] takes objects such as {{\"_count\": \"desc\"}}, not {criterion}");
            };
            for (name, direction) in entries {
                let by = match name.as_str() {
                    "_count" => By::Count,
                    "_key" => By::Key,
                    path => By::Path(Path::parse(path)?, Vec::new()),
                };
                criteria.push((by, is_descending(direction)?));
            }
        }
        Ok(Some(Self(criteria)).filter(|order| !order.0.is_empty()))
    }

    /// Finds the aggregations that the paths name.
    pub fn resolve(&mut self, below: &Level) -> Result<()> {
        for (by, _) in &mut self.0 {
            let By::Path(Path { text, steps }, places) = by else { continue };
            let mut level = below;
            for (at, step) in steps.iter().enumerate() {
                let (name, key, last) = (&step.name, step.key.as_deref(), at + 1 == steps.len());
                let Some((place, named)) = level.find(name) else {
                    refuse!(
                        "cannot order by [{text}]: no metric or bucket aggregation there is called [{name}]"
                    );
                };
                match &named.spec {
                    Spec::Single(_) if matches!(key, None | Some("doc_count")) => {}
                    spec if last && spec.as_reduce().has_number(key) => {}
                    _ => refuse!(
                        "cannot order by [{text}]: the path must lead through single buckets to one number"
                    ),
                }
                places.push(place);
                level = &named.below;
            }
        }
        Ok(())
    }

    pub(super) fn starts_with_key(&self) -> bool {
        matches!(self.0[0].0, By::Key)
    }

    pub(super) fn starts_with_most(&self) -> bool {
        matches!(self.0[0], (By::Count, true))
    }

    pub(super) fn breaks_ties_by_key(&self) -> bool {
        matches!(self.0.get(1), None | Some((By::Key, _)))
    }

    pub fn leading(&self, below: &Level) -> Leading {
        let (path, places, descending) = match &self.0[0] {
            (By::Key, _) => return Leading::Key,
            (By::Count, _) => return Leading::Additive,
            (By::Path(path, places), descending) => (path, places, *descending),
        };
        let first = &below.specs[places[0]];
        let last = places[1..].iter().fold(first, |named, &place| &named.below.specs[place]);
        let stats = match &last.spec {
            Spec::Single(_) => return Leading::Additive,
            Spec::Stats(stats) => stats,
            _ => return Leading::Other,
        };
        let name = match stats.statistic {
            Statistic::Basic | Statistic::Extended(_) => number_name(path),
            _ => Some(last.spec.as_reduce().type_name()),
        };
        match (name, descending) {
            (Some("count" | "value_count" | "sum"), _) => Leading::Additive,
            (Some("max"), true) | (Some("min"), false) if self.breaks_ties_by_key() => {
                Leading::Extreme
            }
            _ => Leading::Other,
        }
    }

    /// Whether the order reads the aggregation at this place below.
    pub fn reads(&self, child: usize) -> bool {
        self.0.iter().any(|(by, _)| matches!(by, By::Path(_, places) if places[0] == child))
    }

    /// A copy of a bucket with just the parts that the order reads.
    pub fn strip(&self, bucket: &Bucket) -> Bucket {
        let parts = bucket.parts.iter().enumerate();
        let parts =
            parts.map(|(at, part)| if self.reads(at) { part.clone() } else { Part::Skipped });
        Bucket { key: bucket.key.clone(), count: bucket.count, parts: parts.collect() }
    }

    /// The first criterion of an additive order, negated if it ascends.
    pub fn score(&self, bucket: &Bucket, below: &Level) -> f64 {
        self.signed(match &self.0[0].0 {
            By::Path(path, places) => {
                follow(below, places, number_name(path), &[&bucket.parts[places[0]]])
            }
            By::Count | By::Key => bucket.count as f64,
        })
    }

    /// The [`Self::score`] of each candidate.
    pub(super) fn scores(
        &self,
        candidates: &mut impl Candidates,
        below: &Level,
    ) -> Result<Vec<f64>> {
        let length = candidates.len();
        let score = |at| match &self.0[0].0 {
            By::Path(path, places) => candidates.with_parts(at, places[0], |parts| {
                self.signed(follow(below, places, number_name(path), parts))
            }),
            By::Count | By::Key => Ok(self.signed(candidates.count(at) as f64)),
        };
        (0..length).map(score).collect()
    }

    fn signed(&self, number: f64) -> f64 {
        if self.0[0].1 { number } else { -number }
    }

    /// The numbers of the first `size` candidates, in order.
    pub(super) fn top(
        &self,
        candidates: &mut impl Candidates,
        size: usize,
        below: &Level,
    ) -> Result<Vec<usize>> {
        let mut numbers = vec![Vec::new(); self.0.len()];
        for ((by, _), numbers) in self.0.iter().zip(&mut numbers) {
            let By::Path(path, places) = by else { continue };
            let name = number_name(path);
            for at in 0..candidates.len() {
                numbers.push(
                    candidates
                        .with_parts(at, places[0], |parts| follow(below, places, name, parts))?,
                );
            }
        }
        let compare = |&a: &usize, &b: &usize| {
            let mut orders =
                self.0.iter().zip(&numbers).map(|((by, descending), numbers)| match by {
                    By::Count => {
                        directed(candidates.count(a).cmp(&candidates.count(b)), *descending)
                    }
                    By::Key => directed(candidates.compare_keys(a, b), *descending),
                    By::Path(..) => compare_numbers(numbers[a], numbers[b], *descending),
                });
            orders.find(|order| order.is_ne()).unwrap_or_else(|| candidates.compare_keys(a, b))
        };
        let mut top: Vec<usize> = (0..candidates.len()).collect();
        if size < top.len() {
            top.select_nth_unstable_by(size, compare);
            top.truncate(size);
        }
        top.sort_unstable_by(compare);
        Ok(top)
    }

    /// The first `size` of `buckets`, which come sorted by key.
    pub fn arrange(
        &self,
        mut buckets: Vec<Merged>,
        size: usize,
        below: &Level,
    ) -> Result<Vec<Merged>> {
        let top = self.top(&mut buckets, size, below)?;
        let mut buckets: Vec<_> = buckets.into_iter().map(Some).collect();
        Ok(top.into_iter().filter_map(|at| buckets[at].take()).collect())
    }
}

impl Candidates for Vec<Merged> {
    fn len(&self) -> usize {
        self.as_slice().len()
    }

    fn count(&self, at: usize) -> u64 {
        self[at].count
    }

    fn compare_keys(&self, a: usize, b: usize) -> Ordering {
        a.cmp(&b)
    }

    fn with_parts(
        &mut self,
        at: usize,
        child: usize,
        read: impl FnOnce(&[&Part]) -> f64,
    ) -> Result<f64> {
        Ok(read(&self[at].parts.iter().map(|shard| &shard[child]).collect::<Vec<_>>()))
    }
}

/// Which of a metric's numbers a path ends in, if it names one.
fn number_name(path: &Path) -> Option<&str> {
    path.steps.last().and_then(|step| step.key.as_deref())
}

/// The number at the end of a path, given the parts of its first step.
fn follow(level: &Level, places: &[usize], name: Option<&str>, parts: &[&Part]) -> f64 {
    let named = &level.specs[places[0]];
    let buckets =
        parts_of!(parts.iter().copied(), Part::Buckets(buckets) => &buckets.list).flatten();
    match (&named.spec, places.get(1)) {
        (Spec::Single(_), None) => buckets.map(|bucket| bucket.count).sum::<u64>() as f64,
        (_, Some(&next)) => {
            let parts: Vec<_> = buckets.map(|bucket| &bucket.parts[next]).collect();
            follow(&named.below, &places[1..], name, &parts)
        }
        (spec, None) => spec.as_reduce().number(parts, name),
    }
}
