//! Aggregations: a pass of their own over each shard's matches, merged when the answer is written.

use serde_json::Value;
use shoal_aggregations::{Partial, Rendering, Target, reduce};
use shoal_search::Binder;

use crate::plan::Plan;
use crate::restrict::Restricted;
use crate::{Result, Search, Shape};

impl Search {
    /// `hits` finds the shard's hits, which a `post_filter` may have narrowed.
    pub(crate) fn aggregate(
        &self,
        shard: usize,
        plan: &Plan,
        binder: &mut Binder,
        hits: &mut Restricted,
    ) -> Result<Option<Partial>> {
        let Some(aggregations) = &plan.aggregations else { return Ok(None) };
        if self.request.post_filter.is_some() {
            hits.replace(binder.bind(&plan.query, 1.0)?);
        }
        let index = &self.scope.indices[self.scope.shards[shard].index];
        let target = Target {
            segments: binder.segments(),
            matches: hits,
            visible: &index.alias_filter(self.run.now)?.unwrap_or(shoal_query::Query::All),
            asked: plan.asked(),
            context: index.context(self.run.now),
        };
        Ok(Some(aggregations.collect(&target)?))
    }

    pub(crate) fn aggregations(&self, shape: &Shape) -> Result<Option<Value>> {
        let partials = self.succeeded().filter_map(|(_, result)| result.aggregations.clone());
        let partials: Vec<_> = partials.collect();
        let Shape { typed_keys, total_as_int, max_buckets, .. } = *shape;
        let rendering = Rendering { typed_keys, total_as_int, max_buckets };
        Ok((!partials.is_empty()).then(|| reduce(partials, rendering)).transpose()?)
    }
}
