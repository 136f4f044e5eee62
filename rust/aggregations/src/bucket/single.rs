//! Aggregations with one bucket, which has the ordinal of its owner; and `global` and `missing`.

use shoal_base::Options;
use shoal_index::{DocId, SegmentReader};
use shoal_search::columnar::gather;

use crate::Result;
use crate::answer::{Body, Object};
use crate::block::{Block, Ordinal, count_into, grow};
use crate::collector::{BoxedCollector, Collector, Collectors, Node, Plan, Shard};
use crate::error::refuse;
use crate::key::Key;
use crate::part::{Bucket, Buckets, Part};
use crate::reduce::{Merged, Reduce, Reducer, merge_buckets};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Reader, Source};
use crate::spec::{Level, Single, Spec};

impl Single {
    pub(super) fn parsed(type_name: &str, plan: impl Plan + 'static) -> Result<Parsed> {
        Ok((Spec::Single(Self { type_name: type_name.into() }), Box::new(plan)))
    }

    pub fn is_global(&self) -> bool {
        self.type_name == "global"
    }
}

impl Reduce for Single {
    fn type_name(&self) -> &str {
        &self.type_name
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        below: &'s Level,
        reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let merged = merge_buckets(parts)?.pop().unwrap_or(Merged::empty(Key::Null));
        reducer.only_group(merged, Object::new(), below).map(Body::Single)
    }
}

/// Rows on their way to becoming blocks.
#[derive(Default)]
pub(super) struct Rows {
    pub docs: Vec<DocId>,
    pub owners: Vec<Ordinal>,
}

impl Rows {
    /// Replaces the contents with the given rows of `block`.
    pub fn pick(&mut self, block: &Block, rows: &[u32]) {
        gather(block.docs, rows, &mut self.docs);
        gather(block.owners, rows, &mut self.owners);
    }

    pub fn push(&mut self, doc: DocId, owner: Ordinal) {
        self.docs.push(doc);
        self.owners.push(owner);
    }
}

/// Chooses the rows of the one bucket.
pub(super) trait Selector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()>;

    /// Fills `out`, which is empty, with rows that keep the promises of a [`Block`].
    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()>;
}

pub(super) struct SingleCollector<'a, S> {
    selector: S,
    rows: Rows,
    counts: Vec<u64>,
    children: Collectors<'a>,
}

impl<'a, S: Selector<'a> + 'a> SingleCollector<'a, S> {
    pub fn boxed(selector: S, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let children = Collectors::new(&node.children, shard)?;
        Ok(Box::new(Self { selector, rows: Rows::default(), counts: Vec::new(), children }))
    }
}

impl<'a, S: Selector<'a>> Collector<'a> for SingleCollector<'a, S> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.selector.enter(segment)?;
        self.children.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.rows.docs.clear();
        self.rows.owners.clear();
        self.selector.select(block, &mut self.rows)?;
        grow(&mut self.counts, block.owner_count, &0);
        count_into(&mut self.counts, &self.rows.owners);
        let mut blocks = block.derive(&self.rows.docs, &self.rows.owners, block.owner_count);
        blocks.try_for_each(|block| self.children.collect(&block))
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let count = self.counts.get(owner as usize).copied().unwrap_or(0);
        Ok(Buckets::complete(vec![Bucket {
            key: Key::Null,
            count,
            parts: self.children.parts(owner)?,
        }]))
    }

    fn below(&mut self, owner: Ordinal, _key: &Key) -> Result<(&mut Collectors<'a>, Ordinal)> {
        Ok((&mut self.children, owner))
    }
}

pub(crate) fn global(scope: &Scope) -> Result<Parsed> {
    if let Some(parent) = scope.ancestors.last() {
        refuse!("[global] goes at the top of [aggs], not inside [{parent}]");
    }
    Single::parsed("global", Global)
}

/// Takes every row. It is fed all the shard's documents, and not the matches.
struct Global;

impl Plan for Global {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        SingleCollector::boxed(Global, node, shard)
    }
}

impl Selector<'_> for Global {
    fn enter(&mut self, _segment: &SegmentReader) -> Result<()> {
        Ok(())
    }

    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()> {
        out.docs.extend_from_slice(block.docs);
        out.owners.extend_from_slice(block.owners);
        Ok(())
    }
}

pub(crate) fn missing(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    Single::parsed("missing", Missing(Source::parse(options, scope, Needs::Presence)?))
}

struct Missing(Source);

impl Plan for Missing {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        SingleCollector::boxed(Valueless(Reader::new(&self.0, shard)?), node, shard)
    }
}

struct Valueless<'a>(Reader<'a>);

impl<'a> Selector<'a> for Valueless<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.0.enter(segment)
    }

    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()> {
        self.0.read_rows(block)?;
        if !self.0.values.aligned {
            let mut wanted = vec![true; block.len()];
            self.0.values.rows.iter().for_each(|&row| wanted[row as usize] = false);
            let rows = (0..block.len()).filter(|&row| wanted[row]);
            rows.for_each(|row| out.push(block.docs[row], block.owners[row]));
        }
        Ok(())
    }
}
