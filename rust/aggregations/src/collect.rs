//! Running a request's aggregations on one shard.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::Value;
use shoal_index::{SegmentReader, WINDOW};
use shoal_mapping::Mapping;
use shoal_query::{Context, Query};
use shoal_search::columnar::Rows;
use shoal_search::fetch::Asked;
use shoal_search::sort::Sort;
use shoal_search::{Binder, Scores, Weight, for_each_window};

use crate::block::{Block, Ordinal, Pending};
use crate::collector::{BoxedCollector, Node, Shard};
use crate::request::Scope;
use crate::shape::{Level, Spec};
use crate::{Error, Partial, Result};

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

    /// Refuses a request that no index could accept for its form alone.
    pub fn check(aggs: &Value) -> Result<()> {
        let nothing = Value::Object(Default::default());
        let (mapping, settings) = (&Mapping::new(&nothing, &nothing)?, &Default::default());
        match Self::parse(aggs, &Context { mapping, settings, index: "", now: 0 }) {
            Err(error @ (Error::Malformed(_) | Error::Misplaced(_))) => Err(error),
            _ => Ok(()),
        }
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
        Partial { level: self.level.clone(), parts: Vec::new(), _memory: Arc::default() }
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
        let mark = shard.budget.used();
        let parts = collectors.iter_mut().map(|it| it.part(0)).collect::<Result<_>>()?;
        Ok(Partial {
            level: self.level.clone(),
            parts,
            _memory: shard.budget.split_off(mark).into(),
        })
    }

    fn feed<'a>(
        &self,
        collectors: &mut [&mut BoxedCollector<'a>],
        segments: &'a [Arc<SegmentReader>],
        matches: &dyn Weight,
    ) -> Result<()> {
        static ROOT: [Ordinal; WINDOW] = [0; WINDOW];
        static NO_SCORES: Scores = [0.0; WINDOW];
        let mut pending = Pending::default();
        for segment in segments {
            let (mut entered, mut outcome) = (false, Ok(()));
            let mut pass_on = |pending: &mut Pending, scores: &Scores| {
                let Rows { docs, consecutive } = Rows::distinct(pending.take());
                if docs.is_empty() {
                    return Ok(());
                }
                let (owners, enter) = (&ROOT[..docs.len()], !std::mem::replace(&mut entered, true));
                let block = Block { docs, owners, owner_count: 1, consecutive, scores };
                collectors.iter_mut().try_for_each(|collector| {
                    if enter {
                        collector.enter(segment)?;
                    }
                    collector.collect(&block)
                })
            };
            // Windows with few matches share a block, unless each has scores of its own.
            for_each_window(matches, segment, self.needs_scores, |base, mask, scores| {
                if !pending.has_room_for(mask) {
                    outcome = pass_on(&mut pending, &NO_SCORES);
                }
                pending.add(base, mask);
                if self.needs_scores {
                    outcome = pass_on(&mut pending, scores);
                }
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            outcome?;
            pass_on(&mut pending, &NO_SCORES)?;
        }
        Ok(())
    }
}
