//! What a search looks at: indices, and a snapshot of each of their shards.

use std::sync::Arc;

use serde_json::Value;
use shoal_index::Snapshot;
use shoal_mapping::Mapping;
use shoal_pool::Pool;
use shoal_query::{Context, Parser, Query, scalar_text};

use crate::{Error, Result};

/// Hits that tie are ordered as their shards are here.
#[derive(Clone, Default)]
pub struct Scope {
    pub node: Arc<str>,
    pub indices: Vec<IndexScope>,
    pub shards: Vec<ShardScope>,
    pub pool: Pool,
}

#[derive(Clone)]
pub struct IndexScope {
    pub settings: Arc<IndexSettings>,
    /// At least as new as the snapshots.
    pub mapping: Arc<Mapping>,
}

#[derive(Clone)]
pub struct ShardScope {
    /// Its index's place in the scope.
    pub index: usize,
    pub number: u32,
    /// Or else why the shard cannot be searched.
    pub snapshot: std::result::Result<Snapshot, Arc<Error>>,
}

/// What holds for an index as long as the cluster's state does.
pub struct IndexSettings {
    pub name: Arc<str>,
    /// The names that `indices_boost` may call the index by, its own included.
    pub(crate) names: Vec<String>,
    /// What the aliases that led to the index let through.
    filter: Option<Value>,
    pub(crate) query: shoal_query::Settings,
    pub(crate) result_window: Limit,
    pub(crate) inner_result_window: Limit,
    pub(crate) rescore_window: Limit,
    pub(crate) docvalue_fields: Limit,
    pub(crate) slices: Limit,
}

pub(crate) struct Limit {
    setting: &'static str,
    most: usize,
}

impl IndexSettings {
    /// `settings` are nested, without the `index` level.
    pub fn new(
        name: &str,
        aliases: Vec<String>,
        settings: &Value,
        filter: Option<Value>,
    ) -> Result<Self> {
        let limit = |setting, default| {
            let given = settings.get(setting).and_then(scalar_text).and_then(|it| it.parse().ok());
            Limit { setting, most: given.unwrap_or(default) }
        };
        Ok(Self {
            name: name.into(),
            names: aliases.into_iter().chain([name.into()]).collect(),
            filter,
            query: shoal_query::Settings::from_json(settings)?,
            result_window: limit("max_result_window", 10_000),
            inner_result_window: limit("max_inner_result_window", 100),
            rescore_window: limit("max_rescore_window", 10_000),
            docvalue_fields: limit("max_docvalue_fields_search", 100),
            slices: limit("max_slices_per_scroll", 1024),
        })
    }
}

impl Limit {
    pub fn check(&self, what: &str, asked: usize) -> Result<()> {
        let Self { setting, most } = self;
        if asked <= *most {
            return Ok(());
        }
        let deep = *setting == "max_result_window";
        let advice = if deep { "; page further with search_after or a scroll" } else { "" };
        Err(Error::illegal_argument(format!(
            "{what} is {asked}, and [index.{setting}] allows {most}{advice}"
        )))
    }
}

impl IndexScope {
    pub(crate) fn context(&self, now: i64) -> Context<'_> {
        let settings = &self.settings;
        Context { mapping: &self.mapping, settings: &settings.query, index: &settings.name, now }
    }

    pub(crate) fn alias_filter(&self, now: i64) -> Result<Option<Query>> {
        let filter = self.settings.filter.as_ref();
        Ok(filter.map(|filter| Parser::new(&self.context(now)).parse(filter)).transpose()?)
    }
}

impl Scope {
    /// Calls `work` with the place of each shard, in parallel if there are several.
    pub(crate) fn each_shard<T: Send>(&self, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        self.pool.map(0..self.shards.len(), work)
    }
}

impl ShardScope {
    pub(crate) fn segments(&self) -> Result<&Snapshot> {
        self.snapshot.as_ref().map_err(|error| Error::Shared(error.clone()))
    }
}

/// The query, among the documents that `filter` lets through.
pub(crate) fn within(query: Query, filter: Option<Query>) -> Query {
    let Some(filter) = filter else { return query };
    let mut query = query.filtered(filter);
    query.simplify(true);
    query
}
