//! Aggregations whose buckets are listed in the request, and may overlap.

use serde::{Deserialize, Serialize};
use shoal_index::SegmentReader;
use shoal_search::columnar::Budget;

use super::single::Rows;
use super::table::Table;
use crate::Result;
use crate::answer::{Body, Many, Object};
use crate::block::{Block, Ordinal, count_into};
use crate::collector::{BoxedCollector, Collector, Collectors, Node, Shard};
use crate::part::{Bucket, Buckets, Key, Part};
use crate::reduce::{Merged, Reducer, merge_buckets};
use crate::shape::{Level, Reduce};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(super) type_name: String,
    /// Each bucket's name, and what is shown of it.
    pub(super) entries: Vec<(String, Object)>,
    pub(super) keyed: bool,
    pub(super) keep_empty: bool,
}

impl Reduce for Listed {
    fn type_name(&self) -> &str {
        &self.type_name
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        below: &'s Level,
        reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let mut merged = merge_buckets(parts)?.into_iter().peekable();
        let mut groups = Vec::new();
        for (key, (label, fields)) in (0..).map(Key::Long).zip(&self.entries) {
            let bucket = merged.next_if(|it| it.key == key);
            let Some(bucket) = bucket.or_else(|| self.keep_empty.then(|| Merged::empty(key)))
            else {
                continue;
            };
            let mut group = reducer.group(bucket, fields.clone(), below)?;
            (group.key, group.label) = (Key::Bytes(label.clone().into()), Some(label.clone()));
            groups.push(group);
        }
        Ok(Body::Many(Many { head: Object::new(), groups, keyed: self.keyed }))
    }
}

/// Finds the rows of each listed bucket.
pub(super) trait Sorter<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()>;

    /// Calls `found` with the place of a bucket in the list and its rows, in increasing order.
    fn sort(&mut self, block: &Block, found: impl FnMut(usize, &[u32]) -> Result<()>)
    -> Result<()>;
}

pub(super) struct ListedCollector<'a, S> {
    sorter: S,
    length: usize,
    table: Table,
    counts: Vec<u64>,
    children: Collectors<'a>,
    budget: &'a Budget,
    /// A block's rows with their buckets, one listed bucket after another.
    found: Vec<(u32, Ordinal)>,
    rows: Rows,
}

impl<'a, S: Sorter<'a> + 'a> ListedCollector<'a, S> {
    pub fn boxed(
        sorter: S,
        length: usize,
        node: &'a Node,
        shard: Shard<'a>,
    ) -> Result<BoxedCollector<'a>> {
        let (children, budget) = (Collectors::new(&node.children, shard)?, shard.budget);
        let (table, counts, found, rows) = Default::default();
        Ok(Box::new(Self { sorter, length, table, counts, children, budget, found, rows }))
    }
}

impl<'a, S: Sorter<'a>> Collector<'a> for ListedCollector<'a, S> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.sorter.enter(segment)?;
        self.children.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { sorter, table, counts, children, budget, found, rows, .. } = self;
        let (mut codes, mut ordinals) = (Vec::new(), Vec::new());
        found.clear();
        sorter.sort(block, |place, matches| {
            let place = place as u64;
            rows.pick(block, matches);
            codes.clear();
            codes.resize(matches.len(), place);
            table.assign(
                (&rows.owners, block.owner_count),
                (&codes, Some((place, place))),
                &mut ordinals,
                budget,
            )?;
            counts.resize(table.len(), 0);
            count_into(counts, &ordinals);
            if !children.0.is_empty() {
                found.extend(matches.iter().copied().zip(ordinals.iter().copied()));
            }
            Ok(budget.allow(found.len() * 16)?)
        })?;
        if found.is_empty() {
            return Ok(());
        }
        // A counting sort puts the rows back in the order of their documents.
        let mut starts = vec![0; block.len() + 1];
        found.iter().for_each(|&(row, _)| starts[row as usize + 1] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        rows.docs.resize(found.len(), 0);
        rows.owners.resize(found.len(), 0);
        for &(row, bucket) in found.iter() {
            let at = &mut starts[row as usize];
            (rows.docs[*at], rows.owners[*at]) = (block.docs[row as usize], bucket);
            *at += 1;
        }
        block
            .derive(&rows.docs, &rows.owners, table.len())
            .try_for_each(|block| children.collect(&block))
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let mut list = Vec::new();
        for place in 0..self.length {
            let Some(bucket) = self.table.find(owner, place as u64) else { continue };
            let (key, count) = (Key::Long(place as i64), self.counts[bucket as usize]);
            self.budget.charge(Bucket::size(&key, self.children.0.len()))?;
            list.push(Bucket { key, count, parts: self.children.parts(bucket)? });
        }
        Ok(Buckets::complete(list))
    }
}
