//! Finding the true best buckets of one `terms` within one bucket, in the fewest rounds.
//!
//! | The order starts with | The keys that may win are found |
//! | --- | --- |
//! | the greatest maximum, or the least minimum | in the first lists: a winner leads on the shard that has its extreme |
//! | a count or a sum | by the bounds of [`super::threshold`], if need be after a round for more scores |
//! | anything else, or if those bounds are too loose | by ranking all keys, in [`super::partitions`] |
//!
//! A last round fetches the buckets of those keys from the shards that left them out.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Lists;
use super::partitions::Ranking;
use super::threshold::Bounds;
use crate::Result;
use crate::bucket::Leading;
use crate::error::missing_reply;
use crate::key::Key;
use crate::messages::{Ask, Partitions, Reply, Scores, partition_of};
use crate::part::{Bucket, Buckets, Omitted};
use crate::spec::{Level, Terms};

/// Up to this many omitted keys, sending them all costs less than a round for scores does.
const FEW_KEYS: u64 = 1000;

/// What a selection waits for.
pub(super) enum Selection {
    Start,
    Scores,
    Partitions(Ranking),
    Buckets { keys: HashSet<Key>, total: u64, shards: usize },
}

/// The questions that a selection has for the shards.
pub(super) struct Round {
    pub selection: Selection,
    pub asks: Vec<(usize, Ask)>,
    /// How many keys the replies may have to list.
    pub keys: u64,
}

impl Selection {
    /// Takes the last round's replies, by shard. Returns the next round, or closes the `lists`.
    pub fn advance(
        self,
        terms: &Terms,
        below: &Level,
        lists: &mut Lists,
        replies: BTreeMap<usize, Reply>,
    ) -> Result<Option<Round>> {
        let mut selector = Selector { terms, below, lists, replies };
        match self {
            Self::Start => selector.start(),
            Self::Scores => selector.after_scores(),
            Self::Partitions(ranking) => selector.after_partitions(ranking),
            Self::Buckets { shards, .. } if selector.replies.len() != shards => {
                Err(missing_reply())
            }
            Self::Buckets { keys, total, .. } => selector.after_buckets(&keys, total),
        }
    }
}

/// The canonical keys of the best buckets, going by what the lists hold.
pub(super) fn shown_keys(terms: &Terms, below: &Level, lists: &Lists) -> Result<HashSet<Key>> {
    let parts = lists.iter().map(|(_, buckets)| {
        Buckets::complete(buckets.list.iter().map(|bucket| terms.order.strip(bucket)).collect())
    });
    let mut ranking = Ranking::default();
    ranking.add(parts.collect(), terms)?;
    ranking.prune(terms, below)?;
    Ok(ranking.best.iter().map(|bucket| bucket.key.canonical()).collect())
}

struct Selector<'s, 'p> {
    terms: &'s Terms,
    below: &'s Level,
    lists: &'s mut Lists<'p>,
    replies: BTreeMap<usize, Reply>,
}

impl Selector<'_, '_> {
    fn start(&mut self) -> Result<Option<Round>> {
        // This also refuses keys that cannot be merged, before the losers are dropped unseen.
        let shown = shown_keys(self.terms, self.below, self.lists)?;
        match self.terms.order.leading(self.below) {
            // `sum_other_doc_count` needs to know of every key whether it has enough documents.
            _ if self.terms.min_count > 1 => {}
            Leading::Extreme => return self.ask_buckets(shown, self.total()),
            Leading::Additive => {
                let scores = self.lists.iter().map(|(_, buckets)| self.listed_scores(buckets));
                let scores: Vec<_> = scores.collect();
                let bounds = Bounds::new(&scores, self.terms.size);
                if let Some(keys) = self.candidates(bounds.as_ref()) {
                    return self.ask_buckets(keys, self.total());
                }
                let omitted: u64 = self.open().map(|(_, _, omitted)| omitted.keys).sum();
                if let Some(bounds) = bounds.filter(|bounds| bounds.reached > 0.0)
                    && omitted > FEW_KEYS
                {
                    // Half of the paper's first choice of threshold leaves far fewer candidates.
                    let threshold = bounds.reached / (2 * self.open().count()) as f64;
                    return Ok(Some(self.ask_all(Selection::Scores, &Ask::Scores(threshold))));
                }
            }
            Leading::Key | Leading::Other => {}
        }
        Ok(Some(self.ask_partitions(Ranking::default())))
    }

    fn after_scores(&mut self) -> Result<Option<Round>> {
        let mut scores = Vec::new();
        for (shard, buckets) in self.lists.iter() {
            scores.push(match self.replies.remove(shard) {
                Some(Reply::Scores(scores)) => scores,
                None if buckets.omitted.is_none() => self.listed_scores(buckets),
                _ => return Err(missing_reply()),
            });
        }
        match self.candidates(Bounds::new(&scores, self.terms.size).as_ref()) {
            Some(keys) => self.ask_buckets(keys, self.total()),
            None => Ok(Some(self.ask_partitions(Ranking::default()))),
        }
    }

    fn after_partitions(&mut self, mut ranking: Ranking) -> Result<Option<Round>> {
        let (order, mut shards) = (&self.terms.order, Vec::new());
        for (shard, buckets) in self.lists.iter() {
            shards.push(match self.replies.remove(shard) {
                Some(Reply::Partitions(partitions)) => partitions,
                None if buckets.omitted.is_none() => {
                    let items =
                        buckets.list.iter().map(|bucket| (partition_of(&bucket.key), bucket));
                    let stripped = |bucket: &&Bucket| Ok(order.strip(bucket));
                    Partitions::encode(items.collect(), ranking.next, usize::MAX, stripped)?
                }
                _ => return Err(missing_reply()),
            });
        }
        ranking.add_partitions(&shards, self.terms, self.below)?;
        if !ranking.is_complete() {
            return Ok(Some(self.ask_partitions(ranking)));
        }
        let total = if self.terms.min_count > 1 { ranking.total } else { self.total() };
        if !self.below.has_only_stats() || !(0..self.below.specs.len()).all(|at| order.reads(at)) {
            let keys = ranking.best.iter().map(|bucket| bucket.key.canonical());
            return self.ask_buckets(keys.collect(), total);
        }
        // The ranked buckets are whole already. One list can hold them, as equal keys get merged.
        self.lists.iter_mut().for_each(|(_, buckets)| buckets.list.clear());
        for mut merged in ranking.best {
            for parts in merged.parts {
                let (key, count) = (merged.key.clone(), std::mem::take(&mut merged.count));
                self.lists[0].1.list.push(Bucket { key, count, parts });
            }
        }
        self.close(total);
        Ok(None)
    }

    fn after_buckets(&mut self, keys: &HashSet<Key>, total: u64) -> Result<Option<Round>> {
        for (shard, buckets) in self.lists.iter_mut() {
            buckets.list.retain(|bucket| keys.contains(&bucket.key.canonical()));
            if let Some(Reply::Buckets(mut more)) = self.replies.remove(shard) {
                buckets.list.append(&mut more);
            }
        }
        self.close(total);
        Ok(None)
    }

    /// `total` is the documents of the listed buckets and of the others together.
    fn close(&mut self, total: u64) {
        let listed = self.lists.iter().flat_map(|(_, buckets)| &buckets.list);
        let mut other = total.saturating_sub(listed.map(|bucket| bucket.count).sum());
        for (_, buckets) in self.lists.iter_mut() {
            (buckets.cutoff, buckets.omitted) = (Some(0), None);
            buckets.other = std::mem::take(&mut other);
        }
    }

    fn ask_buckets(&mut self, keys: HashSet<Key>, total: u64) -> Result<Option<Round>> {
        let mut asks = Vec::new();
        for (shard, buckets, _) in self.open() {
            let listed: HashSet<Key> =
                buckets.list.iter().map(|bucket| bucket.key.canonical()).collect();
            let lacking: Vec<Key> = keys.difference(&listed).cloned().collect();
            if !lacking.is_empty() {
                asks.push((shard, Ask::Buckets(lacking)));
            }
        }
        if asks.is_empty() {
            return self.after_buckets(&keys, total);
        }
        let selection = Selection::Buckets { keys, total, shards: asks.len() };
        Ok(Some(Round { selection, asks, keys: 0 }))
    }

    fn ask_partitions(&self, ranking: Ranking) -> Round {
        let ask = Ask::Partitions(ranking.next);
        self.ask_all(Selection::Partitions(ranking), &ask)
    }

    fn ask_all(&self, selection: Selection, ask: &Ask) -> Round {
        let keys =
            self.open().map(|(_, buckets, omitted)| buckets.list.len() as u64 + omitted.keys);
        let asks = self.open().map(|(shard, ..)| (shard, ask.clone()));
        Round { selection, asks: asks.collect(), keys: keys.sum() }
    }

    /// The keys that may win, if they are known and few enough to fetch whole.
    fn candidates(&self, bounds: Option<&Bounds>) -> Option<HashSet<Key>> {
        let spare = if self.below.has_only_stats() { 2000 } else { 50 };
        let keys = bounds?.candidates.as_ref()?;
        (keys.len() <= 2 * self.terms.size + spare).then(|| keys.iter().copied().cloned().collect())
    }

    fn listed_scores(&self, buckets: &Buckets) -> Scores {
        let score = |bucket: &Bucket| self.terms.order.score(bucket, self.below);
        let listed = buckets.list.iter().map(|bucket| (bucket.key.canonical(), score(bucket)));
        Scores { listed: listed.collect(), omitted: buckets.omitted.unwrap_or_default() }
    }

    fn open(&self) -> impl Iterator<Item = (usize, &Buckets, Omitted)> {
        self.lists
            .iter()
            .filter_map(|(shard, buckets)| Some((*shard, &**buckets, buckets.omitted?)))
    }

    /// The documents of all buckets.
    fn total(&self) -> u64 {
        let listed =
            |buckets: &Buckets| buckets.list.iter().map(|bucket| bucket.count).sum::<u64>();
        self.lists.iter().map(|(_, buckets)| buckets.other + listed(buckets)).sum()
    }
}
