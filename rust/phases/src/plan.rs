//! A request resolved against one index.

use serde_json::Value;
use shoal_aggregations::Aggregations;
use shoal_mapping::wildcard_match;
use shoal_query::{InnerHits, Parser, Query};
use shoal_search::fetch::{Asked, InnerOptions};
use shoal_search::highlight::Highlighter;
use shoal_search::sort::{Grouping, Sort};
use shoal_search::special::mark_repeated_filters;

use crate::scope::within;
use crate::{Error, IndexScope, Request, Result};

pub(crate) struct Plan {
    /// With the index's boost and its aliases' filter, but not the `post_filter`.
    pub query: Query,
    /// With the `post_filter` too, if there is one.
    post_filtered: Option<Query>,
    /// The query as it was asked, if hits are highlighted: an alias's filter marks nothing.
    highlighted: Option<Query>,
    pub named: Vec<(String, Query)>,
    inner_hits: Vec<InnerHits>,
    pub sort: Sort,
    /// Whether the sort ends in a `_shard_doc` that the request did not ask for.
    pub added_tie_breaker: bool,
    pub grouping: Option<Grouping>,
    /// The query of each `rescore`.
    pub rescore: Vec<Query>,
    pub aggregations: Option<Aggregations>,
}

impl Plan {
    pub fn new(
        request: &Request,
        index: &IndexScope,
        now: i64,
        point_in_time: bool,
    ) -> Result<Self> {
        let context = &index.context(now);
        let mut parser = Parser::new(context);
        let mut parse = |query: Option<&Value>| query.map(|query| parser.parse(query)).transpose();
        let mut query = parse(request.query.as_ref())?.unwrap_or(Query::All);
        let post_filter = parse(request.post_filter.as_ref())?;
        let rescore = request.rescore.iter().map(|rescore| parser.parse(&rescore.query));
        let rescore = rescore.collect::<Result<_, _>>()?;

        let mut highlighted = None;
        if let Some(options) = request.fetch.highlight() {
            // Made here only so that bad options are refused even when nothing matches.
            Highlighter::new(options, &query, context)?;
            highlighted = Some(query.clone());
        }
        let names = &index.settings.names;
        let applies = |pattern: &str| {
            pattern == "_all" || names.iter().any(|name| wildcard_match(pattern, name))
        };
        if let Some((_, boost)) = request.indices_boost.iter().find(|(pattern, _)| applies(pattern))
        {
            query = query.boosted(*boost);
        }
        let mut query = within(query, index.alias_filter(now)?);
        if index.settings.query.cache_filters {
            mark_repeated_filters(&mut query);
        }

        let sort = request.sort.as_ref().map(|sort| Sort::parse(sort, context, None));
        let mut sort = sort.transpose()?.unwrap_or_else(Sort::by_score);
        check_sort(request, &sort, point_in_time)?;
        let breaks_ties =
            request.sort.is_some() && request.collapse.is_none() && request.rescore.is_empty();
        let grouping = request.collapse.as_ref().map(|it| Grouping::new(&it.field, context));
        let aggregations = request.aggregations.as_ref().map(|it| Aggregations::parse(it, context));
        let plan = Self {
            post_filtered: post_filter.map(|filter| within(query.clone(), Some(filter))),
            query,
            highlighted,
            named: parser.named,
            inner_hits: parser.inner_hits,
            added_tie_breaker: point_in_time && breaks_ties && sort.break_ties(),
            sort,
            grouping: grouping.transpose()?,
            rescore,
            aggregations: aggregations.transpose()?,
        };
        check_limits(request, index)?;
        if let Some(window) = plan.aggregations.as_ref().map(Aggregations::hits_window) {
            index.settings.inner_result_window.check("[from] + [size] of [top_hits]", window)?;
        }
        check_inner_hits(&plan.inner_hits, index, now)?;
        Ok(plan)
    }

    /// The query that hits match.
    pub fn hits_query(&self) -> &Query {
        self.post_filtered.as_ref().unwrap_or(&self.query)
    }

    pub fn asked(&self) -> Asked<'_> {
        let query = self.highlighted.as_ref().unwrap_or(&self.query);
        Asked { query, named: &self.named, inner_hits: &self.inner_hits }
    }
}

fn check_sort(request: &Request, sort: &Sort, point_in_time: bool) -> Result<()> {
    let after = request.search_after.is_some();
    let fault = match &request.collapse {
        _ if after && request.sort.is_none() => "[search_after] needs a [sort]",
        _ if !request.rescore.is_empty() && !sort.is_by_score() => {
            "[rescore] cannot be used with a [sort]"
        }
        _ if !point_in_time && sort.names().any(|name| name == "_shard_doc") => {
            "sorting by [_shard_doc] needs a point in time"
        }
        Some(collapse) if after && sort.names().ne([&*collapse.field]) => {
            "with [search_after], the field of [collapse] must be the only sort key"
        }
        _ => return Ok(()),
    };
    Err(Error::illegal_argument(fault))
}

fn check_limits(request: &Request, index: &IndexScope) -> Result<()> {
    let limits = &index.settings;
    limits.result_window.check("[from] + [size]", request.from + request.size)?;
    let docvalue_fields = request.fetch.docvalue_field_count(&index.mapping);
    limits.docvalue_fields.check("the number of [docvalue_fields]", docvalue_fields)?;
    for window in request.rescore.iter().filter_map(|rescore| rescore.window) {
        limits.rescore_window.check("[window_size]", window)?;
    }
    for inner in request.collapse.iter().flat_map(|collapse| &collapse.inner_hits) {
        limits.inner_result_window.check("[from] + [size] of [inner_hits]", inner.window)?;
    }
    request.slice.as_ref().map_or(Ok(()), |slice| slice.check(index))
}

fn check_inner_hits(all: &[InnerHits], index: &IndexScope, now: i64) -> Result<()> {
    all.iter().try_for_each(|hits| {
        let InnerOptions { from, size, .. } = InnerOptions::parse(hits, &index.context(now))?;
        index.settings.inner_result_window.check("[from] + [size] of [inner_hits]", from + size)?;
        check_inner_hits(&hits.children, index, now)
    })
}
