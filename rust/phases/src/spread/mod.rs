//! A search whose shards are on several nodes.
//!
//! Every node plans the request over the whole scope, in which it has snapshots of its own shards
//! only, so that sort keys and the places of shards mean the same everywhere. The coordinator's
//! [`Gathering`] is a search without snapshots that is filled in from what the nodes send.
//!
//! | Round | To a node | It calls | Back |
//! | --- | --- | --- | --- |
//! | statistics, for DFS | [`Gathering::task`] | [`statistics`] | [`Gathering::add_statistics`] |
//! | query | [`Gathering::task`] | [`Share::rank`] | [`Gathering::add_results`] |
//! | fetch, for long pages | [`Gathering::wanted`] | [`Share::fetch`] | [`Gathering::add_hits`] |
//!
//! Messages are MessagePack. Changing any type within them changes the protocol between nodes.

mod gathering;
mod share;

pub use gathering::Gathering;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use share::{Share, statistics};
use shoal_search::fetch::Fetched;
use shoal_search::sort::Hit;
use shoal_search::{Fault, Statistics};

use crate::query_phase::ShardResult;
use crate::{Error, Result, Run};

/// Up to this `from` + `size`, each node fetches its own best hits unasked. Fetching some that
/// lose costs less than another round would.
const SHORT_PAGE: usize = 64;

#[derive(Serialize, Deserialize)]
struct Task {
    #[serde(with = "serde_bytes")]
    body: Vec<u8>,
    run: Run,
    statistics: Option<Statistics>,
    ids_only: bool,
}

#[derive(Serialize, Deserialize)]
struct Results {
    shards: Vec<(usize, Result<ShardResult, Fault>)>,
    fetched: Vec<(Address, Fetched)>,
}

/// A hit's shard, segment and row.
type Address = (usize, u32, shoal_index::DocId);

fn address(&(shard, hit): &(usize, &Hit)) -> Address {
    (shard, hit.at.segment, hit.at.doc)
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(message).expect("plain data, written to memory")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| {
        Error::Unavailable(format!("cannot read the message of another node: {error}"))
    })
}
