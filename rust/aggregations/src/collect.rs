//! Running a request's aggregations on one shard.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value;
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_query::{Context, Query};
use shoal_search::fetch::Asked;
use shoal_search::sort::Sort;
use shoal_search::{Binder, Weight, for_each_window};

use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Node, Shard};
use crate::request::Scope;
use crate::shape::{Level, Spec};
use crate::{Partial, Result};

/// The aggregations of a request, resolved against one index's mapping.
pub struct Aggregations {
    nodes: Vec<Node>,
    level: Level,
    filters: Vec<Query>,
    sorts: Vec<Sort>,
    needs_scores: bool,
    hits_window: usize,
}

/// One shard of a search.
pub struct Target<'a> {
    pub segments: &'a [Arc<SegmentReader>],
    /// The documents to aggregate.
    pub matches: &'a dyn Weight,
    /// What `global` sees: all documents, or those that an alias lets through.
    pub visible: &'a Query,
    /// The rest is for `top_hits`.
    pub asked: Asked<'a>,
    pub context: Context<'a>,
}

impl Aggregations {
    pub fn parse(aggs: &Value, context: &Context) -> Result<Self> {
        let mut scope = Scope::new(context);
        let (nodes, level) = scope.level(aggs, None)?;
        let Scope { filters, sorts, needs_scores, hits_window, .. } = scope;
        Ok(Self { nodes, level, filters, sorts, needs_scores, hits_window })
    }

    /// Widens the sorts of one request's `top_hits`, so that those of all indices compare.
    pub fn reconcile(mut all: Vec<&mut Self>) -> Result<()> {
        for at in 0..all.first().map_or(0, |first| first.sorts.len()) {
            let mut widest = all[0].sorts[at].clone();
            all.iter().try_for_each(|it| widest.reconcile(&it.sorts[at]))?;
            all.iter_mut().try_for_each(|it| it.sorts[at].reconcile(&widest))?;
        }
        Ok(())
    }

    /// The most that any `top_hits` has as `from` plus `size`.
    pub fn hits_window(&self) -> usize {
        self.hits_window
    }

    /// Whether documents count that the query does not match, so that no shard may be skipped.
    pub fn looks_past_matches(&self) -> bool {
        fn any(level: &Level) -> bool {
            level.shapes.iter().any(|shape| match &shape.spec {
                Spec::Single(single) if single.is_global() => true,
                Spec::Terms(terms) if terms.min_count == 0 => true,
                _ => any(&shape.below),
            })
        }
        any(&self.level)
    }

    /// The results of a shard that has no matches.
    pub fn empty(&self) -> Partial {
        Partial { level: self.level.clone(), parts: Vec::new() }
    }

    pub fn collect(&self, target: &Target) -> Result<Partial> {
        let Target { segments, matches, .. } = *target;
        let mut binder = Binder::new(segments);
        let filters = self.filters.iter().map(|query| binder.bind_filter(query));
        let filters = filters.collect::<Result<Vec<_>, _>>()?;
        let budget = Default::default();
        let shard =
            Shard { segments, target, sorts: &self.sorts, filters: &filters, budget: &budget };

        let collectors = self.nodes.iter().map(|node| node.plan.collector(node, shard));
        let mut collectors = collectors.collect::<Result<Vec<_>>>()?;
        let (mut global, mut matching) = (Vec::new(), Vec::new());
        for (collector, node) in collectors.iter_mut().zip(&self.nodes) {
            match &node.shape.spec {
                Spec::Single(single) if single.is_global() => global.push(collector),
                _ => matching.push(collector),
            }
        }
        if !matching.is_empty() {
            self.feed(&mut matching, segments, matches)?;
        }
        if !global.is_empty() {
            self.feed(&mut global, segments, &*binder.bind(target.visible, 1.0)?)?;
        }
        self.filters.iter().try_for_each(Query::check_scores)?;
        let parts = collectors.iter_mut().map(|collector| collector.part(0));
        Ok(Partial { level: self.level.clone(), parts: parts.collect::<Result<_>>()? })
    }

    fn feed<'a>(
        &self,
        collectors: &mut [&mut BoxedCollector<'a>],
        segments: &'a [Arc<SegmentReader>],
        matches: &dyn Weight,
    ) -> Result<()> {
        static ROOT: [Ordinal; WINDOW] = [0; WINDOW];
        let mut docs = Vec::new();
        for segment in segments {
            let (mut entered, mut outcome) = (false, Ok(()));
            for_each_window(matches, segment, self.needs_scores, |base, mask, scores| {
                docs.clear();
                for (start, &word) in (base..).step_by(64).zip(&mask.0) {
                    match word {
                        u64::MAX => docs.extend(start..start + 64),
                        _ => {
                            shoal_index::ones(word).for_each(|bit| docs.push(start + bit as DocId))
                        }
                    }
                }
                let consecutive = (docs[docs.len() - 1] - docs[0]) as usize + 1 == docs.len();
                let owners = &ROOT[..docs.len()];
                let block = Block { docs: &docs, owners, owner_count: 1, consecutive, scores };
                outcome = collectors.iter_mut().try_for_each(|collector| {
                    if !entered {
                        collector.enter(segment)?;
                    }
                    collector.collect(&block)
                });
                entered = true;
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            outcome?;
        }
        Ok(())
    }
}
