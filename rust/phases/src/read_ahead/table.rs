//! The process's results that were read ahead. Those used longest ago make room for new ones, and
//! all are dropped when requests need their part of the memory budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use shoal_base::locks::{Mutex, MutexGuard};
use shoal_base::memory::{self, Cache, Cached};

use super::Ahead;

/// The table may take one part in this many of the size of the memory budget.
const PARTS: usize = 16;
const MOST_ENTRIES: usize = 4096;
const KEEP_UNUSED: Duration = Duration::from_secs(300);

/// This many walks can each have their whole share of the table.
const WALKS: usize = 4;

struct Entry {
    hash: u64,
    last_use: Instant,
    ahead: Arc<Ahead>,
    _memory: Cached,
}

/// The entries, in the order of their last use.
static TABLE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// A search that cannot have the lock goes on without the table.
fn table() -> Option<MutexGuard<'static, Vec<Entry>>> {
    TABLE.lock_within(Duration::from_millis(1))
}

/// The bytes that one shard may read ahead, in a search of this many. A pass needs several times
/// the memory of its result, so the share shrinks as other requests fill the memory budget.
pub(super) fn share(shards: usize) -> usize {
    free() / PARTS / WALKS / shards
}

/// The bytes that a request may take while it finds pages that were not asked for yet.
pub(super) fn room_for_pass() -> usize {
    free() / WALKS
}

fn free() -> usize {
    memory::limit().saturating_sub(memory::reserved())
}

pub(super) fn find(hash: u64) -> Vec<Arc<Ahead>> {
    let Some(table) = table() else { return Vec::new() };
    table.iter().filter(|entry| entry.hash == hash).map(|entry| entry.ahead.clone()).collect()
}

pub(super) fn touch(ahead: &Arc<Ahead>) {
    if let Some(mut table) = table()
        && let Some(entry) = take(&mut table, ahead)
    {
        table.push(Entry { last_use: Instant::now(), ..entry });
    }
}

pub(super) fn remove(ahead: &Arc<Ahead>) {
    table().and_then(|mut table| take(&mut table, ahead));
}

pub(super) fn insert(ahead: Arc<Ahead>) {
    let capacity = memory::limit() / PARTS;
    if ahead.size > capacity / 2 {
        return;
    }
    let Some(_memory) = Cached::new(ahead.size, Cache::PagesAhead, clear) else { return clear() };
    let Some(mut table) = table() else { return };
    let now = Instant::now();
    table.push(Entry { hash: ahead.identity.hash, last_use: now, ahead, _memory });
    let is_useless =
        |entry: &mut Entry| now - entry.last_use > KEEP_UNUSED || entry.ahead.identity.is_stale();
    let mut dropped: Vec<_> = table.extract_if(.., is_useless).collect();
    let mut size = 0;
    let fitting = table.iter().rev().take(MOST_ENTRIES).take_while(|entry| {
        size += entry.ahead.size;
        size <= capacity
    });
    let excess = table.len() - fitting.count();
    dropped.extend(table.drain(..excess));
    // Freeing a large result takes a while, so the lock is released first.
    drop(table);
}

fn clear() {
    let entries = table().map(|mut table| std::mem::take(&mut *table));
    drop(entries);
}

fn take(table: &mut Vec<Entry>, ahead: &Arc<Ahead>) -> Option<Entry> {
    let at = table.iter().rposition(|entry| Arc::ptr_eq(&entry.ahead, ahead))?;
    Some(table.remove(at))
}
