//! `collapse`: one hit for each value of a field, and a search within each such group.

use serde_json::{Value, json};
use shoal_base::{Options, cancel, one_or_many};
use shoal_fetch::{FetchOptions, Hits};
use shoal_search::sort::Hit;

use crate::{Error, Result, Run, Search};

/// Each `inner_hits` costs a search for every hit, so their number is limited.
const MAX_INNER_HITS: usize = 32;

pub(crate) struct Collapse {
    pub field: String,
    pub inner_hits: Vec<GroupSearch>,
}

/// One `inner_hits` of a `collapse`.
pub(crate) struct GroupSearch {
    name: String,
    /// The `from + size` of the `inner_hits`.
    pub window: usize,
    /// A search request that lacks only its query.
    body: Value,
}

impl Collapse {
    pub fn parse(collapse: &Value) -> Result<Self> {
        let mut options = Options::new("collapse", collapse)?;
        let field: String = options.required_text("field")?.into();
        options.count("max_concurrent_group_searches", 1)?;
        let inner_hits = options.get("inner_hits").map_or(&[][..], one_or_many);
        options.finish()?;
        if inner_hits.len() > MAX_INNER_HITS {
            return Err(Error::illegal_argument(format!(
                "[collapse] takes {MAX_INNER_HITS} [inner_hits] at most"
            )));
        }
        let inner_hits = inner_hits.iter().map(GroupSearch::parse).collect::<Result<_>>()?;
        Ok(Self { field, inner_hits })
    }
}

impl GroupSearch {
    fn parse(inner_hits: &Value) -> Result<Self> {
        let options = &mut Options::new("inner_hits", inner_hits)?;
        let name = options.required_text("name")?.into();
        let (from, size) =
            (options.count("from", 0)?.unwrap_or(0), options.count("size", 0)?.unwrap_or(3));
        options.get("sort");
        options.flag("track_scores")?;
        options.flag("ignore_unmapped")?;
        FetchOptions::read(options)?;
        if let Some(second) = options.get("collapse")
            && !Collapse::parse(second)?.inner_hits.is_empty()
        {
            return Err(Error::illegal_argument(
                "a [collapse] within [inner_hits] takes only a [field]",
            ));
        }
        options.finish()?;
        let mut body = inner_hits.clone();
        if let Value::Object(body) = &mut body {
            body.retain(|key, _| key != "name" && key != "ignore_unmapped");
            body.extend([("size".into(), size.into()), ("track_total_hits".into(), true.into())]);
        }
        Ok(Self { name, window: from as usize + size as usize, body })
    }

    /// Asks for the hits of `outer` that have `value` in `field`, or lack the field if that is null.
    fn body(&self, outer: &Search, field: &str, value: &Value) -> Value {
        let group = match value {
            Value::Null => json!({"bool": {"must_not": {"exists": {"field": field}}}}),
            _ => json!({"term": {field: value}}),
        };
        let query = outer.request.query.clone().unwrap_or_else(|| json!({"match_all": {}}));
        let mut body = self.body.clone();
        body["query"] = json!({"bool": {"must": query, "filter": group}});
        body["post_filter"] = outer.request.post_filter.clone().into();
        body
    }
}

impl Search {
    /// The body of a search for each `inner_hits` of each of `winners`.
    pub(crate) fn group_searches(&self, winners: &[(usize, &Hit)]) -> Result<Vec<Value>> {
        let mut bodies = Vec::new();
        let Some(collapse) = &self.request.collapse else { return Ok(bodies) };
        for (shard, hit) in winners {
            cancel::check();
            let grouping = self.plan(*shard)?.main().grouping.as_ref();
            let value = grouping.map(|grouping| grouping.value(&hit.group)).unwrap_or_default();
            bodies.extend(
                collapse.inner_hits.iter().map(|group| group.body(self, &collapse.field, &value)),
            );
        }
        Ok(bodies)
    }

    pub(crate) fn group_run(&self) -> Run {
        let Run { now, global_statistics, allow_timed_out, .. } = self.run;
        let default_timeout = self.timeout.remaining();
        Run { now, global_statistics, allow_timed_out, default_timeout, ..Run::default() }
    }

    /// Gives each hit the results of its [`Self::group_searches`].
    pub(crate) fn add_groups(&self, page: &mut Hits, groups: Vec<Hits>) {
        let mut groups = groups.into_iter();
        for hit in &mut page.hits {
            let inner = self.request.collapse.iter().flat_map(|collapse| &collapse.inner_hits);
            hit.inner_hits.extend(inner.map(|group| group.name.clone()).zip(&mut groups));
        }
    }
}
