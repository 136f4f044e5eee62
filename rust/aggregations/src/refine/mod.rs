//! Further rounds between the coordinator and the shards, which make `terms` exact.
//!
//! A shard first returns only its best buckets. A list from which it left out a bucket that may
//! matter is *open*. For each `terms` with an open list, within each bucket that the answer will
//! show, a `Selection` asks the shards for more until the best buckets are known and whole. It then
//! rewrites the lists, so that [`crate::reduce`] needs no knowledge of the rounds.
//!
//! A shard keeps nothing between rounds but its snapshot, and collects again for each.

mod partitions;
mod selection;
mod shard;
mod threshold;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use selection::{Selection, shown_keys};
use shoal_base::cancel;

use crate::key::Key;
use crate::messages::{Location, Question, Questions, Replies, Reply};
use crate::part::{Bucket, Buckets, Part, parts_of};
use crate::spec::{Level, Spec};
use crate::{Partial, Result};

/// The approximate limit on the bytes of scores and partitions that all shards send in one round.
const ROUND_BYTES: f64 = (64 << 20) as f64;

/// Each shard's list for one aggregation within one bucket, in the order of the shards.
type Lists<'p> = Vec<(usize, &'p mut Buckets)>;

/// The coordinator's state between the rounds of one search.
///
/// It may be dropped after any round. What is still open then shows an error bound.
#[derive(Default)]
pub struct Refinement {
    /// The selections that wait for replies, each with the id of its questions.
    selections: HashMap<Location, (usize, Selection)>,
    /// The last round's replies, by the id of their question and then by shard.
    replies: HashMap<usize, BTreeMap<usize, Reply>>,
    next_id: usize,
    /// This round's, by shard.
    questions: BTreeMap<usize, Vec<Question>>,
    /// The keys of the shards that this round's questions may have to list.
    keys: u64,
}

impl Partial {
    /// Whether the shard may be asked again, and so has to keep its snapshot.
    pub fn is_open(&self) -> bool {
        any_list(&self.parts, |buckets| buckets.omitted.is_some())
    }
}

impl Refinement {
    /// Takes in the replies to the last round, and returns the questions of the next, by shard.
    /// With none, the `partials` are ready to be reduced. Only open partials are asked.
    pub fn next_round(
        &mut self,
        partials: Vec<(usize, &mut Partial)>,
    ) -> Result<BTreeMap<usize, Questions>> {
        let mut all = partials.iter().map(|(_, partial)| partial);
        let Some(first) = all.find(|partial| any_list(&partial.parts, is_unfinished)) else {
            return Ok(BTreeMap::new());
        };
        let level = first.level.clone();
        let shards = partials.into_iter().map(|(shard, partial)| (shard, &mut partial.parts[..]));
        self.visit_level(&level, &mut Vec::new(), shards.collect())?;
        let bytes_per_key = ROUND_BYTES / std::mem::take(&mut self.keys).max(1) as f64;
        let questions = std::mem::take(&mut self.questions).into_iter();
        Ok(questions.map(|(shard, list)| (shard, Questions { list, bytes_per_key })).collect())
    }

    pub fn add(&mut self, shard: usize, replies: Replies) {
        for (id, reply) in replies.list {
            self.replies.entry(id).or_default().insert(shard, reply);
        }
    }

    fn visit_level(
        &mut self,
        level: &Level,
        path: &mut Vec<(usize, Key)>,
        mut shards: Vec<(usize, &mut [Part])>,
    ) -> Result<()> {
        for (place, named) in level.specs.iter().enumerate() {
            cancel::check();
            let lists = shards.iter_mut().filter_map(|(shard, parts)| match parts.get_mut(place) {
                Some(Part::Buckets(buckets)) => Some((*shard, buckets)),
                _ => None,
            });
            let mut lists: Lists = lists.collect();
            if let Spec::Terms(terms) = &named.spec
                && lists.iter().any(|(_, buckets)| buckets.omitted.is_some())
            {
                let location = Location { path: path.clone(), place };
                let (id, selection) = self.selections.remove(&location).unwrap_or_else(|| {
                    self.next_id += 1;
                    (self.next_id, Selection::Start)
                });
                let replies = self.replies.remove(&id).unwrap_or_default();
                if let Some(round) = selection.advance(terms, &named.below, &mut lists, replies)? {
                    for (shard, ask) in round.asks {
                        let question = Question { id, location: location.clone(), ask };
                        self.questions.entry(shard).or_default().push(question);
                    }
                    self.keys += round.keys;
                    self.selections.insert(location, (id, round.selection));
                    continue;
                }
            }
            if !lists.iter().any(|(_, buckets)| any_within(buckets, is_unfinished)) {
                continue;
            }
            let shown = match &named.spec {
                Spec::Terms(terms) => Some(shown_keys(terms, &named.below, &lists)?),
                _ => None,
            };
            add_absent(&mut lists, shown.as_ref());
            let mut by_key: BTreeMap<Key, Vec<_>> = BTreeMap::new();
            for (shard, buckets) in lists {
                for bucket in &mut buckets.list {
                    cancel::check();
                    let parts = (shard, &mut bucket.parts[..]);
                    by_key.entry(bucket.key.canonical()).or_default().push(parts);
                }
            }
            for (key, shards) in by_key {
                if shown.as_ref().is_none_or(|shown| shown.contains(&key)) {
                    path.push((place, key));
                    self.visit_level(&named.below, path, shards)?;
                    path.pop();
                }
            }
        }
        Ok(())
    }
}

fn is_unfinished(buckets: &Buckets) -> bool {
    buckets.omitted.is_some() || buckets.absent.is_some()
}

/// Whether any list of buckets in `parts`, at any depth, passes `test`.
fn any_list(parts: &[Part], test: fn(&Buckets) -> bool) -> bool {
    parts_of!(parts, Part::Buckets(buckets) => buckets).any(|buckets| any_within(buckets, test))
}

fn any_within(buckets: &Buckets, test: fn(&Buckets) -> bool) -> bool {
    let mut below = buckets.list.iter().map(|bucket| &bucket.parts).chain(&buckets.absent);
    test(buckets) || below.any(|parts| any_list(parts, test))
}

/// Gives each shard an empty bucket for the keys that only others have, since a `terms` below
/// with a `min_doc_count` of 0 shows the keys of all shards.
fn add_absent(lists: &mut Lists, shown: Option<&HashSet<Key>>) {
    if lists.iter().all(|(_, buckets)| buckets.absent.is_none()) {
        return;
    }
    let keys = lists.iter().flat_map(|(_, buckets)| &buckets.list).map(|bucket| &bucket.key);
    let mut keys: BTreeMap<Key, Key> = keys.map(|key| (key.canonical(), key.clone())).collect();
    keys.retain(|canonical, _| shown.is_none_or(|shown| shown.contains(canonical)));
    for (_, buckets) in lists {
        let Some(parts) = buckets.absent.take() else { continue };
        let own: HashSet<Key> = buckets.list.iter().map(|bucket| bucket.key.canonical()).collect();
        for (_, key) in keys.iter().filter(|(canonical, _)| !own.contains(canonical)) {
            buckets.list.push(Bucket { key: key.clone(), count: 0, parts: parts.clone() });
        }
    }
}
