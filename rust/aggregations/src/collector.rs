//! What every aggregation does on a shard.

use std::rc::Rc;
use std::sync::Arc;

use shoal_index::SegmentReader;
use shoal_search::Weight;
use shoal_search::columnar::Budget;
use shoal_search::sort::Sort;

use crate::block::{Block, Ordinal};
use crate::part::Part;
use crate::shape::Shape;
use crate::{Result, Target};

/// One aggregation, resolved against one index's mapping.
pub(crate) trait Plan: Send + Sync {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>>;
}

/// The state of one aggregation on one shard, for all the buckets of its parent at once.
pub(crate) trait Collector<'a> {
    /// Moves to a segment. Segments come in order, and those without matches are left out.
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()>;

    fn collect(&mut self, block: &Block) -> Result<()>;

    /// The result within one bucket of the parent, once all blocks were collected. It may be asked
    /// for more than once, and for an owner that no block named.
    fn part(&mut self, owner: Ordinal) -> Result<Part>;
}

pub(crate) type BoxedCollector<'a> = Box<dyn Collector<'a> + 'a>;

/// An aggregation with those below it.
pub(crate) struct Node {
    pub shape: Arc<Shape>,
    pub plan: Box<dyn Plan>,
    pub children: Vec<Node>,
}

/// What the collectors of one shard share.
#[derive(Clone, Copy)]
pub(crate) struct Shard<'a> {
    pub segments: &'a [Arc<SegmentReader>],
    pub target: &'a Target<'a>,
    /// Those of the request's `top_hits`.
    pub sorts: &'a [Sort],
    /// The request's filters, bound to these segments.
    pub filters: &'a [Box<dyn Weight>],
    pub budget: &'a Rc<Budget>,
}

/// The collectors of sibling aggregations.
pub(crate) struct Collectors<'a>(pub Vec<BoxedCollector<'a>>);

impl<'a> Collectors<'a> {
    pub fn new(nodes: &'a [Node], shard: Shard<'a>) -> Result<Self> {
        nodes.iter().map(|node| node.plan.collector(node, shard)).collect::<Result<_>>().map(Self)
    }

    pub fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.0.iter_mut().try_for_each(|collector| collector.enter(segment))
    }

    pub fn collect(&mut self, block: &Block) -> Result<()> {
        self.0.iter_mut().try_for_each(|collector| collector.collect(block))
    }

    pub fn parts(&mut self, owner: Ordinal) -> Result<Vec<Part>> {
        self.0.iter_mut().map(|collector| collector.part(owner)).collect()
    }
}
