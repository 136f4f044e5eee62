//! The query phase on one shard: its best hits, and in a separate pass the number of matches.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_aggregations::{Aggregations, Partial};
use shoal_index::{DocId, SegmentReader};
use shoal_search::sort::{Cursor, Hit, Sorter};
use shoal_search::weight::Shape;
use shoal_search::{Binder, Weight, count, for_each_window, top_k};

use crate::can_match::can_match;
use crate::plan::Plan;
use crate::request::Count;
use crate::rescore::scores_at;
use crate::restrict::Restricted;
use crate::{Result, Search};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ShardResult {
    pub hits: Vec<Hit>,
    /// Exact, unless it is more than the search counts up to.
    pub total: u64,
    pub max_score: Option<f32>,
    /// For each `rescore`, the hits that were within its window.
    pub rescored: Vec<Vec<(u32, DocId)>>,
    pub aggregations: Option<Partial>,
    pub skipped: bool,
    pub timed_out: bool,
    pub terminated_early: bool,
}

impl Search {
    pub(crate) fn query_shard(&self, shard: usize) -> Result<ShardResult> {
        let (request, plan) = (&self.request, self.plan(shard)?);
        let segments = self.scope.shards[shard].segments()?;
        let mut result = ShardResult::default();
        let aggregations = plan.aggregations.as_ref();
        let may_skip = self.scope.shards.len() > 1
            && !aggregations.is_some_and(Aggregations::looks_past_matches);
        if may_skip && !can_match(&plan.query, segments)? {
            let aggregations = aggregations.map(Aggregations::empty);
            return Ok(ShardResult { skipped: true, aggregations, ..result });
        }
        let mut binder = Binder::new(segments).with_statistics(self.statistics.as_ref());
        let weight = binder.bind(plan.hits_query(), 1.0)?;
        let deadline = request.timeout.and_then(|timeout| self.started.checked_add(timeout));
        let mut weight =
            Restricted::new(weight, request.min_score, request.slice.clone(), deadline);
        if let Some(most) = request.terminate_after {
            result.terminated_early = weight.terminate_after(most, segments)?;
        }

        let wanted = if request.size == 0 { 0 } else { request.from + request.size };
        let k = request.rescore.iter().map(|it| it.window()).fold(wanted, usize::max);
        let k = if wanted == 0 { 0 } else { k };
        let after = self.after(shard, plan)?;
        let sorter = Sorter::new(&plan.sort, plan.grouping.as_ref(), &mut binder, shard as u32)?;
        result.hits = sorter.top(&weight, k, after.as_ref())?;

        let found_all = result.hits.len() < k && after.is_none() && plan.grouping.is_none();
        result.total = match (self.run.position.total(shard), self.count()) {
            (Some(known), _) => known,
            (_, Count::Not) => 0,
            _ if found_all => result.hits.len() as u64,
            (_, Count::UpTo(most)) => count_past(most, &weight, segments)?,
        };

        for (rescore, query) in request.rescore.iter().zip(&plan.rescore) {
            result.rescored.push(rescore.apply(
                &*binder.bind(query, 1.0)?,
                segments,
                &mut result.hits,
            )?);
            query.check_scores()?;
        }
        result.hits.truncate(wanted);
        if plan.sort.is_by_score() {
            result.max_score = result.hits.first().and_then(|hit| hit.score);
        } else if request.track_scores && wanted > 0 {
            add_scores(&weight, segments, &mut result.hits)?;
            result.max_score = top_k(&weight, segments, 1)?.first().map(|best| best.score);
        }
        result.aggregations = self.aggregate(shard, plan, &mut binder, &mut weight)?;
        plan.hits_query().check_scores()?;
        result.timed_out = weight.timed_out();
        Ok(result)
    }

    /// Where in a shard's order this page starts.
    fn after(&self, shard: usize, plan: &Plan) -> Result<Option<Cursor>> {
        let Some(values) = &self.request.search_after else {
            return Ok(self.run.position.cursor(shard).cloned());
        };
        let mut values = values.clone();
        if plan.added_tie_breaker && values.len() + 1 == plan.sort.names().len() {
            values.push(i64::MAX.into());
        }
        plan.sort.after(&values).map(Some)
    }
}

/// Counts the matches, but may stop at any number past `most`.
fn count_past(most: u64, weight: &dyn Weight, segments: &[Arc<SegmentReader>]) -> Result<u64> {
    let mut total = 0;
    let by_windows = most < u64::MAX
        && !matches!(weight.shape(), Shape::All | Shape::Term(_) | Shape::Conjunction(_));
    for reader in segments {
        if total > most {
            break;
        } else if by_windows {
            for_each_window(weight, reader, false, |_, mask, _| {
                total += u64::from(mask.count());
                if total > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        } else {
            total += count(weight, std::slice::from_ref(reader))?;
        }
    }
    Ok(total)
}

fn add_scores(
    weight: &dyn Weight,
    segments: &[Arc<SegmentReader>],
    hits: &mut [Hit],
) -> Result<()> {
    let places: Vec<_> = hits.iter().map(|hit| (hit.at.segment, hit.at.doc)).collect();
    for (hit, score) in hits.iter_mut().zip(scores_at(weight, segments, &places)?) {
        hit.score = score;
    }
    Ok(())
}
