//! The coordinator's part in a search: it holds no shard, and merges what the nodes send.

use std::sync::Arc;

use foldhash::HashMap;
use shoal_search::Fault;
use shoal_search::fetch::{Fetched, Hits};

use super::{Address, Results, Task, address, decode, encode};
use crate::{Brief, Error, Lists, Position, Request, Result, Run, Scope, Search, Shape};

pub struct Gathering {
    search: Search,
    body: Vec<u8>,
    ids_only: bool,
    /// The merged order of the hits, once it is known.
    order: Vec<u32>,
    fetched: HashMap<Address, Fetched>,
}

impl Gathering {
    /// Refuses what is wrong with the request as a whole. Each shard has failed until it answers.
    pub fn new(body: &[u8], scope: Scope, run: Run, ids_only: bool) -> Result<Self> {
        let search = Search::planned(Request::parse(body)?, scope, run)?;
        let (order, fetched) = Default::default();
        let mut gathering = Self { search, body: body.into(), ids_only, order, fetched };
        gathering.restart();
        Ok(gathering)
    }

    /// Forgets all results, but not the statistics.
    pub fn restart(&mut self) {
        let silent = Arc::new(Error::Unavailable("no node has answered for the shard".into()));
        self.search.results =
            self.search.scope.shards.iter().map(|_| Err(silent.clone())).collect();
    }

    /// What a node needs to do its share, with the statistics that were added so far.
    pub fn task(&self) -> Vec<u8> {
        let (run, statistics) = (self.search.run.clone(), self.search.statistics.clone());
        encode(&Task { body: self.body.clone(), run, statistics, ids_only: self.ids_only })
    }

    pub fn needs_statistics(&self) -> bool {
        self.search.needs_statistics()
    }

    pub fn add_statistics(&mut self, statistics: &[u8]) -> Result<()> {
        self.search.statistics.get_or_insert_default().add(&decode(statistics)?);
        Ok(())
    }

    /// Returns the shards whose failure was not the request's fault, so that another copy may do.
    pub fn add_results(&mut self, results: &[u8]) -> Result<Vec<usize>> {
        let Results { shards, fetched } = decode(results)?;
        self.fetched.extend(fetched);
        let mut broken = Vec::new();
        for (shard, result) in shards {
            broken.extend(result.as_ref().is_err_and(|it| it.status >= 429).then_some(shard));
            self.search.results[shard] = result.map_err(|fault| Arc::new(fault.into()));
        }
        Ok(broken)
    }

    /// Records why a shard has no results.
    pub fn fail(&mut self, shard: usize, fault: Fault) {
        self.search.results[shard] = Err(Arc::new(fault.into()));
    }

    /// Ends the query phase, which fails if too many shards did.
    pub fn lists(&self) -> Result<Lists> {
        self.search.check_failures()?;
        Ok(self.search.lists())
    }

    /// Takes the merged order of the [`Self::lists`].
    pub fn choose(&mut self, order: Vec<u32>) {
        self.order = order;
    }

    /// The winners on these shards, to be fetched.
    pub fn wanted(&self, shards: &[usize]) -> Vec<u8> {
        let winners = self.search.winners(&self.order);
        let wanted = winners.iter().filter(|(shard, _)| shards.contains(shard));
        encode(&wanted.map(address).collect::<Vec<_>>())
    }

    pub fn add_hits(&mut self, hits: &[u8]) -> Result<()> {
        self.fetched.extend(decode::<Vec<(Address, Fetched)>>(hits)?);
        Ok(())
    }

    /// The searches for the `inner_hits` of a `collapse`, which the answer needs completed.
    pub fn groups(&self) -> Result<Vec<Self>> {
        let search = &self.search;
        let bodies = search.group_searches(&search.winners(&self.order))?.into_iter();
        let gathering = |body: serde_json::Value| {
            Self::new(body.to_string().as_bytes(), search.scope.clone(), search.group_run(), false)
        };
        bodies.map(gathering).collect()
    }

    /// Takes the page's hits, once they are fetched.
    pub fn hits(&mut self) -> Result<Hits> {
        let winners = self.search.winners(&self.order);
        let hits =
            winners.iter().map(|hit| self.fetched.remove(&address(hit)).ok_or_else(unfetched));
        Ok(self.search.page(hits.collect::<Result<_>>()?))
    }

    /// `groups` are the hits of each of [`Self::groups`].
    pub fn answer(&mut self, groups: Vec<Hits>, shape: &Shape) -> Result<Vec<u8>> {
        let mut hits = self.hits()?;
        self.search.add_groups(&mut hits, groups);
        self.search.write(&hits, shape)
    }

    pub fn brief(&self) -> Result<Brief<'_>> {
        self.search.brief_with(&self.order, |shard, hit| {
            let fetched = self.fetched.get(&address(&(shard, hit)));
            fetched.and_then(|it| it.id.as_deref()).ok_or_else(unfetched)
        })
    }

    /// Where a scroll stands after this page.
    pub fn position(&self) -> Position {
        self.search.position(&self.order)
    }
}

fn unfetched() -> Error {
    Error::Unavailable("a node did not send one of its hits".into())
}
