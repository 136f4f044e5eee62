//! A data node's side of a distributed search: the shards of the scope that it has snapshots of.

use foldhash::HashSet;
use shoal_aggregations::Partial;
use shoal_fetch::Fetched;
use shoal_search::Fault;
use shoal_search::sort::Hit;

use super::{Address, FetchedHits, Results, SHORT_PAGE, Task, address, decode, encode};
use crate::plan::MAIN;
use crate::search::Stage;
use crate::{Request, Result, Scope, Search};

/// The statistics of this node's shards, for a DFS search.
pub fn statistics(task: &[u8], scope: Scope) -> Result<Vec<u8>> {
    let Task { body, run, .. } = decode(task)?;
    Ok(encode(&Search::planned(Request::parse(&body)?, scope, run)?.statistics()))
}

/// A search on one node, which holds its snapshots for further rounds of aggregations or for the
/// fetch phase.
pub struct NodeSearch {
    search: Search,
    awaits_fetch: bool,
}

impl NodeSearch {
    /// Runs the query phase. Returns its results, and the search to keep open if a later round may
    /// need it.
    pub fn rank(task: &[u8], mut scope: Scope) -> Result<(Vec<u8>, Option<Self>)> {
        let Task { body, run, statistics, ids_only, widened } = decode(task)?;
        scope.widen(&widened)?;
        let mut search = Search::planned(Request::parse(&body)?, scope, run)?;
        search.statistics = statistics;
        search.query_shards();

        let top_hits = search.top_hits(&search.merge());
        let waits = !ids_only && search.request.from + search.request.size > SHORT_PAGE;
        let fetched = match (ids_only, waits) {
            (true, _) => Some(identify(&search, &top_hits)?),
            (_, true) => Some(Vec::new()),
            (_, false) => fetch(&search, &top_hits)?,
        };
        let top_hits: HashSet<_> = top_hits.iter().map(address).collect();
        let mut partials = search.results.iter().flatten().flat_map(|result| &result.aggregations);
        let keep = waits || partials.any(Partial::is_open);
        let mut shards = Vec::new();
        for (shard, result) in search.results.iter_mut().enumerate() {
            if search.scope.shards[shard].snapshot.is_ok() {
                let result = result.as_mut().map(|result| {
                    // A hit that is not among this node's best cannot be among the cluster's.
                    if let Some(main) = result.rankings.get_mut(MAIN) {
                        main.hits.retain(|hit| top_hits.contains(&address(&(shard, hit))));
                    }
                    let aggregations = result.aggregations.take();
                    super::ShardResult { aggregations, ..result.clone() }
                });
                shards.push((shard, result.map_err(|error| Fault::of(error, &search.scope.node))));
            }
        }
        Ok((
            encode(&Results { shards, fetched, widened: search.scope.widened() }),
            keep.then_some(Self { search, awaits_fetch: waits }),
        ))
    }

    /// The replies to [`super::SearchReducer::questions`].
    pub fn refine(&self, questions: &[u8]) -> Result<Vec<u8>> {
        Ok(encode(&self.search.reply(&decode(questions)?)?))
    }

    /// Fetches the hits among `wanted` that this node ranked, unless they went with its results.
    pub fn fetch(&self, wanted: &[u8]) -> Result<Vec<u8>> {
        let wanted: HashSet<Address> = decode::<Vec<_>>(wanted)?.into_iter().collect();
        let mut hits = self.search.candidates(MAIN);
        hits.retain(|hit| self.awaits_fetch && wanted.contains(&address(hit)));
        Ok(encode(&fetch(&self.search, &hits)?))
    }
}

fn fetch(search: &Search, hits: &[(usize, &Hit)]) -> Result<FetchedHits> {
    let fetched = search.timeout.within(Stage::Fetch, || search.fetch_hits(hits)).transpose()?;
    Ok(fetched.map(|fetched| hits.iter().map(address).zip(fetched).collect()))
}

fn identify(search: &Search, hits: &[(usize, &Hit)]) -> Result<Vec<(Address, Fetched)>> {
    let with_id = |&(shard, hit): &(usize, &Hit)| {
        let id = Some(search.id(shard, hit)?.into());
        Ok((address(&(shard, hit)), Fetched { id, ..Fetched::default() }))
    };
    hits.iter().map(with_id).collect()
}
