//! Choosing which shards keep their translogs open, by the CLOCK approximation of LRU.
//!
//! An open translog takes two descriptors, with its folder's. A shard takes no others between
//! writes, so the descriptors of a process do not grow with its shards.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use rustix::process::{Resource, getrlimit};
use shoal_base::locks::Mutex;

use crate::shard::Core;

/// The translogs of a process take at most a fifth of the descriptors that it may have.
const DESCRIPTORS_FOR_EACH: u64 = 10;
/// A runtime may keep this many open, whatever the others in the process have.
const FEWEST: usize = 8;

/// The open translogs of all runtimes. It is no lock, which a forked child could inherit held.
static IN_PROCESS: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(crate) struct OpenTranslogs {
    /// Replaces the limit that follows from that of the process.
    pub limit: Mutex<Option<usize>>,
    queue: Mutex<VecDeque<Weak<Core>>>,
}

/// One shard's standing in the queue.
#[derive(Default)]
pub(crate) struct Usage {
    /// Cleared under the shard's write lock, as its translog is closed.
    pub queued: AtomicBool,
    recent: AtomicBool,
}

impl OpenTranslogs {
    /// Notes that the shard has used its open translog, and closes others if too many are open.
    /// The caller must hold no shard's write lock.
    pub fn note_use(&self, shard: &Arc<Core>) {
        shard.usage.recent.store(true, SeqCst);
        if !shard.usage.queued.swap(true, SeqCst) {
            IN_PROCESS.fetch_add(1, SeqCst);
            self.queue.lock().push_back(Arc::downgrade(shard));
            while let Some(idle) = self.take_surplus() {
                idle.upgrade().inspect(|idle| idle.close_translog());
            }
        }
    }

    pub fn forget(&self, shard: &Arc<Core>) {
        let mut queue = self.queue.lock();
        let before = queue.len();
        queue.retain(|queued| queued.as_ptr() != Arc::as_ptr(shard));
        IN_PROCESS.fetch_sub(before - queue.len(), SeqCst);
    }

    fn take_surplus(&self) -> Option<Weak<Core>> {
        let mut queue = self.queue.lock();
        if !self.is_too_many(queue.len()) {
            return None;
        }
        for _ in 0..queue.len() {
            if !queue[0].upgrade().is_some_and(|shard| shard.usage.recent.swap(false, SeqCst)) {
                break;
            }
            queue.rotate_left(1);
        }
        IN_PROCESS.fetch_sub(1, SeqCst);
        queue.pop_front()
    }

    fn is_too_many(&self, own: usize) -> bool {
        if let Some(limit) = *self.limit.lock() {
            return own > limit;
        }
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        own > FEWEST && IN_PROCESS.load(SeqCst) as u64 > descriptors / DESCRIPTORS_FOR_EACH
    }
}
