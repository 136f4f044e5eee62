//! Ranking every key of every shard, for when no bound rules any out.
//!
//! Keys are split into partitions by a hash, so all shards have a key in the same one. Each round
//! brings as many whole partitions as it has room for, and only the best buckets so far outlive
//! it. The buckets hold just the parts that the order reads, and stay encoded until their turn.

use std::collections::BTreeMap;

use serde_bytes::ByteBuf;

use crate::Result;
use crate::error::missing_reply;
use crate::messages::{PARTITIONS, Partitions};
use crate::part::{Buckets, Part};
use crate::reduce::{Merged, merge_buckets, unify_keys};
use crate::spec::{Level, Terms};

/// The best of the buckets that were merged so far.
#[derive(Default)]
pub(super) struct Ranking {
    pub best: Vec<Merged>,
    /// The documents of all buckets that reach `min_doc_count`.
    pub total: u64,
    /// The first partition that is yet to be merged.
    pub next: u16,
}

impl Ranking {
    pub fn is_complete(&self) -> bool {
        self.next == PARTITIONS
    }

    /// Merges the partitions that all `shards` have sent.
    pub fn add_partitions(
        &mut self,
        shards: &[Partitions],
        terms: &Terms,
        below: &Level,
    ) -> Result<()> {
        self.next = shards.iter().map(|shard| shard.end).min().unwrap_or(PARTITIONS);
        let mut by_partition: BTreeMap<u16, Vec<&ByteBuf>> = BTreeMap::new();
        for (&partition, bytes) in shards.iter().flat_map(|shard| shard.encoded.range(..self.next))
        {
            by_partition.entry(partition).or_default().push(bytes);
        }
        for encoded in by_partition.into_values() {
            let lists = encoded.into_iter().map(|bytes| postcard::from_bytes(bytes));
            let parts = lists.map(|list| list.map(Buckets::complete).map_err(|_| missing_reply()));
            self.add(parts.collect::<Result<_>>()?, terms)?;
            if self.best.len() > 2 * terms.size + 64 {
                self.prune(terms, below)?;
            }
        }
        self.prune(terms, below)
    }

    /// Takes the shards' lists of some keys, none of which came before.
    pub fn add(&mut self, parts: Vec<Part>, terms: &Terms) -> Result<()> {
        let mut merged = merge_buckets(parts)?;
        merged.retain(|bucket| bucket.count >= terms.min_count);
        self.total += merged.iter().map(|bucket| bucket.count).sum::<u64>();
        self.best.append(&mut merged);
        Ok(())
    }

    /// Keeps only as many as the answer shows.
    pub fn prune(&mut self, terms: &Terms, below: &Level) -> Result<()> {
        let mut all = std::mem::take(&mut self.best);
        unify_keys(&mut all)?;
        all.sort_by(|a, b| a.key.cmp(&b.key));
        self.best = terms.order.arrange(all, terms.size, below)?;
        Ok(())
    }
}
