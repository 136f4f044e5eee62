//! Keeps the matches of filters that come back, as a bitset for each segment.
//!
//! A segment's rows never change, and deletions are applied later, so nothing is ever stale.
//! One cache serves the process. It drops the filters that were used longest ago.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use shoal_index::{BitSet, DocId, Segment, SegmentReader, WINDOW};
use shoal_query::{Fingerprint, Query, Role};

use crate::scorer::{BitSetScorer, BoxedScorer};
use crate::weight::Matcher;
use crate::{Binder, Result, Weight, matching_docs};

const BUDGET: usize = 64 << 20;

/// Filling the cache tests every row, which a search with a rare clause would not have done, so a
/// filter has to have been seen this often before.
const SIGHTINGS: u64 = 3;

/// Wraps in `Query::Cached` each costly filter that recent searches used too.
pub fn mark_repeated_filters(query: &mut Query) {
    query.for_each_clause_mut(|clause, role| {
        if role != Role::Scoring
            && is_costly(clause)
            && is_local(clause)
            && is_repeated(clause.fingerprint().hash)
        {
            *clause = Query::Cached(Arc::new(clause.take()));
        } else {
            mark_repeated_filters(clause);
        }
    });
}

/// Whether a bitset would be quicker to read than the index is.
fn is_costly(filter: &Query) -> bool {
    match filter {
        Query::Bool(bool) => {
            let mut costly = bool.should.len() > 4;
            filter.for_each_clause(|clause, _| costly |= is_costly(clause));
            costly
        }
        Query::NumberRange { min, max, .. } => min != max,
        Query::All
        | Query::None
        | Query::Term(_)
        | Query::Exists { .. }
        | Query::Ids(_)
        | Query::Cached(_) => false,
        _ => true,
    }
}

/// Whether the matches in a segment depend on that segment alone.
fn is_local(filter: &Query) -> bool {
    let mut local = match filter {
        Query::Expansion(_) | Query::FunctionScore(_) | Query::Expression(_) => false,
        Query::MultiPhrase(phrase) => phrase.max_expansions.is_none(),
        _ => true,
    };
    filter.for_each_clause(|clause, _| local &= is_local(clause));
    local
}

/// Counts a sighting. A slot holds a hash and, in its low byte, a count; another filter that
/// lands there starts again. A lost update only delays caching.
fn is_repeated(hash: u64) -> bool {
    static RECENT: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];
    let (slot, key) = (&RECENT[hash as usize % RECENT.len()], hash & !0xff);
    let held = slot.load(Ordering::Relaxed);
    let seen = if held & !0xff == key { held & 0xff } else { 0 };
    if seen < SIGHTINGS {
        slot.store(key | (seen + 1), Ordering::Relaxed);
    }
    seen >= SIGHTINGS
}

struct Entry {
    filter: Arc<Query>,
    filter_size: usize,
    last_use: u64,
    sets: Vec<(Weak<Segment>, Arc<BitSet>)>,
}

impl Entry {
    fn size(&self) -> usize {
        size_of::<Self>()
            + self.filter_size
            + self.sets.iter().map(|(_, set)| size_of_val(set.words())).sum::<usize>()
    }
}

#[derive(Default)]
struct Cache {
    budget: usize,
    size: usize,
    clock: u64,
    entries: HashMap<u64, Entry>,
}

/// `None` if the lock stays taken, as it does for good in a child that was forked while it was.
fn cache() -> Option<MutexGuard<'static, Cache>> {
    static CACHE: LazyLock<Mutex<Cache>> =
        LazyLock::new(|| Mutex::new(Cache { budget: BUDGET, ..Cache::default() }));
    CACHE.try_lock_for(Duration::from_millis(1))
}

impl Cache {
    /// The cache's own copy of the filter, which from here on is compared by its address.
    fn admit(&mut self, filter: &Arc<Query>, print: Fingerprint) -> Option<Arc<Query>> {
        if print.size > self.budget / 4 {
            return None;
        }
        self.clock += 1;
        let entry = self.entries.entry(print.hash).or_insert_with(|| {
            let entry = Entry {
                filter: filter.clone(),
                filter_size: print.size,
                last_use: 0,
                sets: Vec::new(),
            };
            self.size += entry.size();
            entry
        });
        entry.last_use = self.clock;
        let held = (Arc::ptr_eq(&entry.filter, filter) || entry.filter == *filter)
            .then(|| entry.filter.clone());
        self.evict();
        held
    }

    fn entry(&mut self, hash: u64, filter: &Arc<Query>) -> Option<&mut Entry> {
        self.entries.get_mut(&hash).filter(|entry| Arc::ptr_eq(&entry.filter, filter))
    }

    fn store(&mut self, hash: u64, filter: &Arc<Query>, segment: Weak<Segment>, set: Arc<BitSet>) {
        let Some(entry) = self.entry(hash, filter) else { return };
        let before = entry.size();
        entry.sets.retain(|(other, _)| other.strong_count() > 0 && !other.ptr_eq(&segment));
        entry.sets.push((segment, set));
        let after = entry.size();
        self.size = self.size + after - before;
        self.evict();
    }

    /// Frees a quarter of the budget at a time, so that the sorting is rare.
    fn evict(&mut self) {
        if self.size <= self.budget {
            return;
        }
        let mut by_age: Vec<_> =
            self.entries.iter().map(|(hash, entry)| (entry.last_use, *hash)).collect();
        by_age.sort_unstable();
        for (_, hash) in by_age {
            if self.size > self.budget / 4 * 3 {
                self.size -= self.entries.remove(&hash).map_or(0, |entry| entry.size());
            }
        }
    }
}

pub(super) struct CachedFilter {
    weight: Box<dyn Weight>,
    hash: u64,
    held: Option<Arc<Query>>,
}

impl CachedFilter {
    pub fn bind(binder: &mut Binder, filter: &Arc<Query>) -> Result<Self> {
        let print = filter.fingerprint();
        let held = cache().and_then(|mut cache| cache.admit(filter, print));
        Ok(Self { weight: binder.bind_filter(filter)?, hash: print.hash, held })
    }
}

impl Matcher for CachedFilter {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        // A small segment is quick to search, and soon merged away.
        let Some(filter) = self.held.as_ref().filter(|_| reader.max_doc() > WINDOW as DocId) else {
            return self.weight.scorer(reader);
        };
        let segment = Arc::downgrade(reader.segment());
        let known = cache().and_then(|mut cache| {
            let sets = &cache.entry(self.hash, filter)?.sets;
            sets.iter().find(|(other, _)| other.ptr_eq(&segment)).map(|(_, set)| set.clone())
        });
        let set = match known {
            Some(set) => set,
            None => {
                let set = Arc::new(matching_docs(&*self.weight, reader)?);
                if let Some(mut cache) = cache() {
                    cache.store(self.hash, filter, segment, set.clone());
                }
                set
            }
        };
        Ok(Some(Box::new(BitSetScorer::new(set))))
    }

    fn describe(&self) -> String {
        "a match of the filter".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(max: u64) -> Query {
        Query::NumberRange { field: "filter_cache_test".into(), min: 0, max }
    }

    #[test]
    fn only_a_repeated_costly_filter_is_marked() {
        let is_marked = |filter: Query| {
            let mut query = Query::ConstantScore(Box::new(filter));
            mark_repeated_filters(&mut query);
            matches!(query, Query::ConstantScore(inner) if matches!(*inner, Query::Cached(_)))
        };
        assert_eq!([0; 5].map(|_| is_marked(range(7))), [false, false, false, true, true]);
        assert_eq!([0; 5].map(|_| is_marked(range(0))), [false; 5]);
    }

    #[test]
    fn the_budget_holds_and_a_filter_in_use_stays() {
        let mut cache = Cache { budget: 100_000, ..Cache::default() };
        let favourite = Arc::new(range(1));
        for max in 2..200 {
            let held = cache.admit(&Arc::new(range(1)), range(1).fingerprint());
            let first = cache.admit(&favourite, favourite.fingerprint());
            assert!(Arc::ptr_eq(&held.unwrap(), &first.unwrap()));
            let (filter, print) = (Arc::new(range(max)), range(max).fingerprint());
            cache.admit(&filter, print);
            cache.store(print.hash, &filter, Weak::new(), Arc::new(BitSet::empty(80_000)));
            assert!(cache.entries.contains_key(&favourite.fingerprint().hash));
            assert_eq!(cache.size, cache.entries.values().map(Entry::size).sum::<usize>());
            assert!(cache.size <= cache.budget);
        }
    }
}
