//! The `order` of terms and histograms.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_query::{Options, one_or_many};

use crate::Result;
use crate::error::refuse;
use crate::part::{Part, directed, parts_of};
use crate::path::Path;
use crate::reduce::Merged;
use crate::shape::{Level, Spec};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum By {
    Count,
    Key,
    /// With the place of each step among its siblings.
    Path(Path, Vec<usize>),
}

/// Criteria, each descending or not. Buckets that tie on all are in the order of their keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order(Vec<(By, bool)>);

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
            let Some(entries) = criterion.as_object().filter(|it| !it.is_empty()) else {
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
        Ok(Some(Self(criteria)).filter(|it| !it.0.is_empty()))
    }

    /// Finds the aggregations that the paths name.
    pub fn resolve(&mut self, below: &Level) -> Result<()> {
        for (by, _) in &mut self.0 {
            let By::Path(Path { text, steps }, places) = by else { continue };
            let mut level = below;
            for (at, step) in steps.iter().enumerate() {
                let (name, key, last) = (&step.name, step.key.as_deref(), at + 1 == steps.len());
                let Some((place, shape)) = level.find(name) else {
                    refuse!(
                        "cannot order by [{text}]: no metric or bucket aggregation there is called [{name}]"
                    );
                };
                match &shape.spec {
                    Spec::Single(_) if matches!(key, None | Some("doc_count")) => {}
                    spec if last && spec.as_reduce().has_number(key) => {}
                    _ => refuse!(
                        "cannot order by [{text}]: the path must lead through single buckets to one number"
                    ),
                }
                places.push(place);
                level = &shape.below;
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
            let name = path.steps.last().and_then(|step| step.key.as_deref());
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
    pub(super) fn arrange(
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

/// The number at the end of a path, given the parts of its first step.
fn follow(level: &Level, places: &[usize], name: Option<&str>, parts: &[&Part]) -> f64 {
    let shape = &level.shapes[places[0]];
    let buckets = parts_of!(parts.iter().copied(), Part::Buckets(it) => &it.list).flatten();
    match (&shape.spec, places.get(1)) {
        (Spec::Single(_), None) => buckets.map(|bucket| bucket.count).sum::<u64>() as f64,
        (_, Some(&next)) => {
            let parts: Vec<_> = buckets.map(|bucket| &bucket.parts[next]).collect();
            follow(&shape.below, &places[1..], name, &parts)
        }
        (spec, None) => spec.as_reduce().number(parts, name),
    }
}

/// NaN, which stands for no value, comes last in either direction.
pub(crate) fn compare_numbers(a: f64, b: f64, descending: bool) -> Ordering {
    a.partial_cmp(&b).map_or_else(|| a.is_nan().cmp(&b.is_nan()), |it| directed(it, descending))
}

pub(crate) fn is_descending(direction: &Value) -> Result<bool> {
    match direction.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("asc") => Ok(false),
        Some("desc") => Ok(true),
        _ => refuse!("an [order] is [asc] or [desc], not {direction}"),
    }
}
