//! One node's part in a search: the shards of the scope that it has snapshots of.

use foldhash::HashSet;
use shoal_search::Fault;
use shoal_search::fetch::Fetched;
use shoal_search::sort::Hit;

use super::{Address, Results, SHORT_PAGE, Task, address, decode, encode};
use crate::{Request, Result, Scope, Search};

/// What this node's shards add to the statistics of a DFS search.
pub fn statistics(task: &[u8], scope: Scope) -> Result<Vec<u8>> {
    let Task { body, run, .. } = decode(task)?;
    Ok(encode(&Search::planned(Request::parse(&body)?, scope, run)?.statistics()))
}

/// Ranked hits that wait to be fetched.
pub struct Share(Search);

impl Share {
    /// The results of the query phase, and the share to keep if their hits are not fetched yet.
    pub fn rank(task: &[u8], scope: Scope) -> Result<(Vec<u8>, Option<Self>)> {
        let Task { body, run, statistics, ids_only } = decode(task)?;
        let mut search = Search::planned(Request::parse(&body)?, scope, run)?;
        search.statistics = statistics;
        search.query_shards();

        let leaders = search.leaders(&search.merge());
        let waits = !ids_only && search.request.from + search.request.size > SHORT_PAGE;
        let fetched = match (ids_only, waits) {
            (true, _) => identify(&search, &leaders)?,
            (_, true) => Vec::new(),
            (_, false) => fetch(&search, &leaders)?,
        };
        let leaders: HashSet<_> = leaders.iter().map(address).collect();
        let mut shards = Vec::new();
        for (shard, result) in search.results.iter_mut().enumerate() {
            if search.scope.shards[shard].snapshot.is_ok() {
                let result = result.as_mut().map(|result| {
                    result.hits.retain(|hit| leaders.contains(&address(&(shard, hit))));
                    let aggregations = result.aggregations.take();
                    super::ShardResult { aggregations, ..result.clone() }
                });
                shards.push((shard, result.map_err(|it| Fault::of(it, &search.scope.node))));
            }
        }
        Ok((encode(&Results { shards, fetched }), waits.then_some(Self(search))))
    }

    /// The hits among `wanted` that this share ranked.
    pub fn fetch(&self, wanted: &[u8]) -> Result<Vec<u8>> {
        let wanted: HashSet<Address> = decode::<Vec<_>>(wanted)?.into_iter().collect();
        let mut hits = self.0.candidates();
        hits.retain(|hit| wanted.contains(&address(hit)));
        Ok(encode(&fetch(&self.0, &hits)?))
    }
}

fn fetch(search: &Search, hits: &[(usize, &Hit)]) -> Result<Vec<(Address, Fetched)>> {
    Ok(hits.iter().map(address).zip(search.fetch_hits(hits)?).collect())
}

fn identify(search: &Search, hits: &[(usize, &Hit)]) -> Result<Vec<(Address, Fetched)>> {
    let with_id = |&(shard, hit): &(usize, &Hit)| {
        let id = Some(search.id(shard, hit)?.into());
        Ok((address(&(shard, hit)), Fetched { id, ..Fetched::default() }))
    };
    hits.iter().map(with_id).collect()
}
