//! Reducing the shards' groups to a table, a column at a time.
//!
//! The groups of all shards are sorted together by their keys, so those of one key form a run.

mod keys;
mod metrics;

use std::sync::Arc;

use keys::MergedKeys;
use serde::Deserialize;
use serde_json::Value;
use shoal_search::table::{Cell, Cells, Table, sorted_rows};

use crate::error::refuse;
use crate::part::{Groups, Part, PartColumn, parts_of};
use crate::reduce::unpack;
use crate::spec::{Composite, Level, Spec};
use crate::{Partial, Result};

/// What one column of a table shows of each group.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupColumn {
    /// The key for the source at this place in the `composite`.
    Key(usize),
    /// The number of documents.
    Count,
    /// The name of an aggregation below the group, and a JSON pointer into its answer.
    Metric(String, String),
}

/// The table of a request's only aggregation, a `composite`, and the `after` of its next page.
/// Without a `composite` the aggregations are the metrics of one group, of `total` documents.
pub fn tabulate(
    partials: Vec<Partial>,
    columns: &[GroupColumn],
    total: u64,
) -> Result<(Table, Option<Value>)> {
    let (level, shards) = unpack(partials);
    let merged = match level.specs.first().map(|named| (&named.spec, &named.below)) {
        Some((Spec::Composite(spec), below)) => {
            let shards = parts_of!(shards.into_iter().flatten(), Part::Groups(groups) => groups);
            Merged::new(spec, below, shards.collect())?
        }
        _ => Merged::of_one_group(&level, shards, total),
    };
    let columns = columns.iter().map(|column| merged.column(column).map(Arc::new));
    let table = Table::new(merged.ends.len(), columns.collect::<Result<_>>()?);
    Ok((table, merged.after()))
}

struct Merged<'a> {
    below: &'a Level,
    shards: Vec<Arc<Groups>>,
    keys: Vec<MergedKeys<'a>>,
    /// The shard and the place there of each shard's groups, in the order of their keys.
    members: Vec<(u32, u32)>,
    /// Where the members of each merged group end.
    ends: Vec<u32>,
}

impl<'a> Merged<'a> {
    fn new(spec: &'a Composite, below: &'a Level, shards: Vec<Arc<Groups>>) -> Result<Self> {
        let (mut keys, mut order) = (Vec::new(), Vec::new());
        for (at, member) in spec.members.iter().enumerate() {
            let columns: Vec<_> = shards.iter().map(|groups| &groups.keys[at]).collect();
            let (merged, sort_key) = MergedKeys::new(member, &columns)?;
            keys.push(merged);
            order.push(sort_key);
        }
        let places = |(groups, shard): (&Arc<Groups>, u32)| {
            (0..groups.counts.len() as u32).map(move |place| (shard, place))
        };
        let unsorted: Vec<_> = shards.iter().zip(0..).flat_map(places).collect();
        let sorted = sorted_rows(&order, unsorted.len(), usize::MAX);
        let (mut ends, mut firsts) = (Vec::new(), Vec::new());
        let is_same =
            |&a: &u32, &b: &u32| shards.len() > 1 && order.iter().all(|key| key.ties(a, b));
        for run in sorted.chunk_by(is_same).take(spec.size) {
            ends.push(ends.last().unwrap_or(&0) + run.len() as u32);
            firsts.push(run[0]);
        }
        keys.iter_mut().zip(order).for_each(|(keys, sort_key)| keys.choose(&sort_key, &firsts));
        let members = sorted.into_iter().map(|at| unsorted[at as usize]).collect();
        Ok(Self { below, shards, keys, members, ends })
    }

    fn of_one_group(below: &'a Level, shards: Vec<Vec<Part>>, total: u64) -> Self {
        let group = |count, parts: Vec<Part>| {
            let metrics = parts.into_iter().map(|part| PartColumn::Each(vec![part])).collect();
            Arc::new(Groups { keys: Vec::new(), counts: vec![count], metrics })
        };
        let shards = shards.into_iter().map(|parts| group(0, parts));
        let shards: Vec<_> = shards.chain([group(total, Vec::new())]).collect();
        let members: Vec<_> = (0..shards.len() as u32).map(|shard| (shard, 0)).collect();
        Self { below, shards, keys: Vec::new(), ends: vec![members.len() as u32], members }
    }

    /// The members of each merged group.
    fn groups(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| {
            &self.members[std::mem::replace(&mut start, end as usize)..end as usize]
        })
    }

    fn column(&self, column: &GroupColumn) -> Result<Cells> {
        match column {
            GroupColumn::Key(at) => match self.keys.get(*at) {
                Some(keys) => Ok(keys.cells()),
                None => refuse!("the table has no key number {at}"),
            },
            GroupColumn::Count => {
                let count =
                    |&(shard, at): &(u32, u32)| self.shards[shard as usize].counts[at as usize];
                Ok(self
                    .groups()
                    .map(|group| Cell::unsigned(group.iter().map(count).sum()))
                    .collect())
            }
            GroupColumn::Metric(name, pointer) => {
                let Some((place, named)) = self.below.find(name) else {
                    refuse!("the table has no metric [{name}]")
                };
                let columns: Vec<_> =
                    self.shards.iter().map(|shard| shard.metrics.get(place)).collect();
                metrics::cells(named, pointer, &columns, self.groups())
            }
        }
    }

    fn after(&self) -> Option<Value> {
        let last = self.ends.len().checked_sub(1).filter(|_| !self.keys.is_empty())?;
        Some(self.keys.iter().map(|keys| keys.entry(last)).collect())
    }
}
