//! Running a request's aggregations on one shard.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashSet;
use serde_json::Value;
use shoal_base::cancel;
use shoal_index::{SegmentReader, WINDOW};
use shoal_mapping::Mapping;
use shoal_query::{Context, Query};
use shoal_search::columnar::Rows;
use shoal_search::sort::Sort;
use shoal_search::{Binder, Scores, Weight, for_each_window};

use crate::block::{Block, Ordinal, Pending};
use crate::collector::{BoxedCollector, Collectors, Node, Shard, Target};
use crate::scope::Scope;
use crate::spec::{Level, Spec};
use crate::{Error, Partial, Result};

/// The aggregations of a request, resolved against one index's mapping.
pub struct Aggregations {
    pub(crate) nodes: Vec<Node>,
    level: Level,
    pub(crate) filters: Vec<Query>,
    pub(crate) sorts: Vec<Sort>,
    needs_scores: bool,
    hits_window: usize,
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
            all.iter().try_for_each(|index| widest.reconcile(&index.sorts[at]))?;
            all.iter_mut().try_for_each(|index| index.sorts[at].reconcile(&widest))?;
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
            level.specs.iter().any(|named| match &named.spec {
                Spec::Single(single) if single.is_global() => true,
                Spec::Terms(terms) if terms.min_count == 0 => true,
                _ => any(&named.below),
            })
        }
        any(&self.level)
    }

    /// The results of a shard that has no matches.
    pub fn empty(&self) -> Partial {
        Partial { level: self.level.clone(), parts: Vec::new() }
    }

    pub fn collect(&self, target: &Target) -> Result<Partial> {
        let parts = self.run(target, None, |collectors| collectors.parts(0))?;
        Ok(Partial { level: self.level.clone(), parts })
    }

    /// Collects, and returns what `finish` makes of the collectors.
    pub(crate) fn run<T>(
        &self,
        target: &Target,
        needed: Option<&HashSet<*const Node>>,
        finish: impl FnOnce(&mut Collectors) -> Result<T>,
    ) -> Result<T> {
        let Target { segments, matches, .. } = *target;
        let mut binder = Binder::new(segments);
        let filters = self.filters.iter().map(|query| binder.bind_filter(query));
        let filters = filters.collect::<Result<Vec<_>, _>>()?;
        let shard = Shard { segments, target, sorts: &self.sorts, filters: &filters, needed };

        let mut collectors = Collectors::new(&self.nodes, shard)?;
        let (mut global, mut matching, mut last) = (Vec::new(), Vec::new(), None);
        for (collector, node) in collectors.0.iter_mut().zip(&self.nodes) {
            match &node.named.spec {
                _ if !shard.needs(node) => {}
                Spec::Single(single) if single.is_global() => global.push(collector),
                _ => {
                    matching.push(collector);
                    last = Some(node);
                }
            }
        }
        if let Some(last) = last {
            let fewer = if matching.len() == 1 { last.plan.needed_rows(target) } else { None };
            self.feed(&mut matching, segments, fewer.as_deref().unwrap_or(matches))?;
        }
        if !global.is_empty() {
            self.feed(&mut global, segments, &*binder.bind(target.visible, 1.0)?)?;
        }
        self.filters.iter().try_for_each(Query::check_scores)?;
        finish(&mut collectors)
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
                    cancel::check();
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
