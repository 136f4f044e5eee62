//! Keeps the matches of filters that come back, as a bitset for each segment.
//!
//! A segment's rows never change, and deletions are applied later, so nothing is ever stale.
//! One cache serves the process. It drops the filters that were used longest ago.

mod policy;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::fast::FixedState;
pub use policy::mark_repeated_filters;
use shoal_base::locks::{Mutex, MutexGuard};
use shoal_index::{BitSet, DocId, Segment, SegmentReader, WINDOW};
use shoal_query::{Fingerprint, Query};

use crate::scorer::{BitSetScorer, BoxedScorer};
use crate::weight::Matcher;
use crate::{Binder, Result, Weight, matching_docs};

const BUDGET: usize = 64 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_millis(1);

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

struct Cache {
    budget: usize,
    size: usize,
    clock: u64,
    entries: HashMap<u64, Entry, FixedState>,
}

/// The cache has a constant initializer, because a lazy one takes a lock that `fork` could copy.
static CACHE: Mutex<Cache> = Mutex::new(Cache::new(BUDGET));

/// Locks the cache, or gives up so that the search goes on without it.
fn cache() -> Option<MutexGuard<'static, Cache>> {
    CACHE.lock_within(LOCK_TIMEOUT)
}

impl Cache {
    const fn new(budget: usize) -> Self {
        Self { budget, size: 0, clock: 0, entries: HashMap::with_hasher(FixedState::with_seed(0)) }
    }

    /// The cache's own copy of the filter, which from here on is compared by its address.
    fn admit(&mut self, filter: &Arc<Query>, fingerprint: Fingerprint) -> Option<Arc<Query>> {
        if fingerprint.size > self.budget / 4 {
            return None;
        }
        self.clock += 1;
        let entry = self.entries.entry(fingerprint.hash).or_insert_with(|| {
            let entry = Entry {
                filter: filter.clone(),
                filter_size: fingerprint.size,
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

pub(crate) struct CachedFilter {
    weight: Box<dyn Weight>,
    hash: u64,
    held: Option<Arc<Query>>,
}

impl CachedFilter {
    pub fn bind(binder: &mut Binder, filter: &Arc<Query>) -> Result<Self> {
        let fingerprint = filter.fingerprint();
        let held = cache().and_then(|mut cache| cache.admit(filter, fingerprint));
        Ok(Self { weight: binder.bind_filter(filter)?, hash: fingerprint.hash, held })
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
    use shoal_index::{Compression, DocMeta, FieldKind, SegmentBuilder};
    use shoal_query::{CachedQuery, NumberRangeQuery};

    use super::*;

    pub(super) fn range(max: u64) -> Query {
        Query::NumberRange(NumberRangeQuery {
            field: "filter_cache_test".into(),
            encoding: shoal_mapping::Encoding::Signed,
            min: 0,
            max,
        })
    }

    /// A segment that is large enough to be cached, in which each row holds its own number.
    fn segment() -> Arc<SegmentReader> {
        let mut builder = SegmentBuilder::new(1, Compression::Lz4, Vec::new()).unwrap();
        let field =
            builder.field("filter_cache_test", FieldKind::Numbers { terms: true, column: true });
        for row in 0..=WINDOW as u64 {
            builder.add_number(field, row);
            let id = &row.to_string();
            let meta = DocMeta { id, routing: None, seq_no: row, primary_term: 1, version: 1 };
            builder.end_document(&meta, b"", b"").unwrap();
        }
        let segment = Segment::open("test", Arc::new(builder.finish().unwrap())).unwrap();
        Arc::new(SegmentReader::new(Arc::new(segment), Default::default()).unwrap())
    }

    /// A lock that is held throughout is what a child sees if it was forked at the wrong moment.
    #[test]
    fn a_search_goes_on_while_the_lock_is_never_released() {
        let segments = [segment()];
        let query = Query::Cached(CachedQuery { filter: Arc::new(range(99)) });
        let bind = || Binder::new(&segments).bind_filter(&query).unwrap();
        let bound_before = bind();
        let guard = CACHE.lock();
        for weight in [&bound_before, &bind()] {
            assert_eq!(crate::count(&**weight, &segments).unwrap(), 100);
        }
        drop(guard);
        let cached_sets = || CACHE.lock().entries[&range(99).fingerprint().hash].sets.len();
        assert_eq!(cached_sets(), 0);
        assert_eq!(crate::count(&*bound_before, &segments).unwrap(), 100);
        assert_eq!(cached_sets(), 1);
    }

    #[test]
    fn the_budget_holds_and_a_filter_in_use_stays() {
        let mut cache = Cache::new(100_000);
        let favourite = Arc::new(range(1));
        for max in 2..200 {
            let held = cache.admit(&Arc::new(range(1)), range(1).fingerprint());
            let first = cache.admit(&favourite, favourite.fingerprint());
            assert!(Arc::ptr_eq(&held.unwrap(), &first.unwrap()));
            let (filter, fingerprint) = (Arc::new(range(max)), range(max).fingerprint());
            cache.admit(&filter, fingerprint);
            cache.store(fingerprint.hash, &filter, Weak::new(), Arc::new(BitSet::empty(80_000)));
            assert!(cache.entries.contains_key(&favourite.fingerprint().hash));
            assert_eq!(cache.size, cache.entries.values().map(Entry::size).sum::<usize>());
            assert!(cache.size <= cache.budget);
        }
    }
}
