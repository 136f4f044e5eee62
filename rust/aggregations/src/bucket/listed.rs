//! Aggregations whose buckets are listed in the request, and may overlap.

use shoal_base::cancel;
use shoal_index::{DocId, SegmentReader};
use shoal_search::Mask;

use super::single::Rows;
use super::table::Table;
use crate::Result;
use crate::answer::{Body, Many, Object};
use crate::block::{ABSENT, Block, Ordinal, count_into};
use crate::collector::{BoxedCollector, Collector, Collectors, Node, Shard};
use crate::key::Key;
use crate::part::{Bucket, Buckets, Part};
use crate::reduce::{Merged, Reduce, Reducer, merge_buckets};
use crate::spec::{Level, Listed};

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
            let bucket = merged.next_if(|bucket| bucket.key == key);
            let bucket = bucket.filter(|bucket| self.keep_empty || bucket.count > 0);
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
pub(super) trait Classifier<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()>;

    /// Calls `found` with the place of a bucket in the list and its rows, in increasing order.
    fn classify(
        &mut self,
        block: &Block,
        found: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()>;

    /// Calls `found` with the place of each bucket and how many rows of a window it has. Or else
    /// returns false, if that takes a list of the rows.
    fn count_window(&mut self, base: DocId, mask: &Mask, found: impl FnMut(usize, u32)) -> bool;

    /// How many of the segment's searchable rows each bucket has, if that takes no pass over them.
    fn count_segment(&mut self, _segment: &SegmentReader) -> Option<Vec<u32>> {
        None
    }
}

pub(super) struct ListedCollector<'a, S> {
    classifier: S,
    length: usize,
    /// Whether the aggregations below have something to show for an empty bucket.
    with_empty: bool,
    table: Table,
    counts: Vec<u64>,
    children: Collectors<'a>,
    /// A block's rows with their buckets, one listed bucket after another.
    found: Vec<(u32, Ordinal)>,
    rows: Rows,
}

impl<'a, S: Classifier<'a> + 'a> ListedCollector<'a, S> {
    pub fn boxed(
        classifier: S,
        length: usize,
        node: &'a Node,
        shard: Shard<'a>,
    ) -> Result<BoxedCollector<'a>> {
        let children = Collectors::new(&node.children, shard)?;
        let (table, counts, found, rows) = Default::default();
        let with_empty = node.named.below.shows_unmatched();
        Ok(Box::new(Self { classifier, length, with_empty, table, counts, children, found, rows }))
    }
}

/// Adds to the bucket at a place in the list, in an aggregation at the top.
fn add_count(table: &mut Table, counts: &mut Vec<u64>, place: usize, count: u32) {
    if count > 0 {
        let bucket = table.ordinal(0, place as u64);
        counts.resize(table.len(), 0);
        counts[bucket as usize] += u64::from(count);
    }
}

impl<'a, S: Classifier<'a>> Collector<'a> for ListedCollector<'a, S> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.classifier.enter(segment)?;
        self.children.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { classifier, table, counts, children, found, rows, .. } = self;
        let (mut codes, mut ordinals) = (Vec::new(), Vec::new());
        found.clear();
        classifier.classify(block, |place, matches| {
            let place = place as u64;
            rows.pick(block, matches);
            codes.clear();
            codes.resize(matches.len(), place);
            table.assign(
                (&rows.owners, block.owner_count),
                (&codes, Some((place, place))),
                &mut ordinals,
            )?;
            counts.resize(table.len(), 0);
            count_into(counts, &ordinals);
            if !children.0.is_empty() {
                found.extend(matches.iter().copied().zip(ordinals.iter().copied()));
            }
            cancel::check();
            Ok(())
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

    fn collect_segment(&mut self, segment: &SegmentReader) -> Result<bool> {
        let Self { classifier, table, counts, children, .. } = self;
        let found = children.0.is_empty().then(|| classifier.count_segment(segment)).flatten();
        for (place, &count) in found.iter().flatten().enumerate() {
            add_count(table, counts, place, count);
        }
        Ok(found.is_some())
    }

    fn collect_window(&mut self, base: DocId, mask: &Mask) -> Result<bool> {
        let Self { classifier, table, counts, children, .. } = self;
        let add = |place, count| add_count(table, counts, place, count);
        Ok(children.0.is_empty() && classifier.count_window(base, mask, add))
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let mut list = Vec::new();
        for place in 0..self.length {
            let (bucket, count) = match self.table.find(owner, place as u64) {
                Some(bucket) => (bucket, self.counts[bucket as usize]),
                None if self.with_empty => (ABSENT, 0),
                None => continue,
            };
            let key = Key::Long(place as i64);
            list.push(Bucket { key, count, parts: self.children.parts(bucket)? });
        }
        Ok(Buckets::complete(list))
    }

    fn below(&mut self, owner: Ordinal, key: &Key) -> Result<(&mut Collectors<'a>, Ordinal)> {
        let bucket = key.number().and_then(|place| self.table.find(owner, place as u64));
        Ok((&mut self.children, bucket.unwrap_or(ABSENT)))
    }
}
