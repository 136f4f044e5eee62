//! Structures that are derived from a segment and kept between requests, to make reads quicker.
//!
//! A reader works without the structure at first, and reports what that cost. Once those costs add
//! up to the price of building it, the next reader builds it. So no sequence of requests pays more
//! than about twice its least (Karlin et al., "Competitive snoopy caching", 1988).

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use crate::cancel;
use crate::locks::Mutex;
use crate::memory::{Cache, Cached, limit, uncounted};

/// All memos together take at most one part in this many of the memory budget.
const BUDGET_SHARE: usize = 4;
const LOCK_TIMEOUT: Duration = Duration::from_millis(1);

/// A place for one such structure. Its value may be dropped whenever a request needs the room.
pub struct Memo<T> {
    slot: OnceLock<Arc<Slot<T>>>,
    /// The work that was done without the value, since it was last built.
    spent: AtomicU64,
}

struct Slot<T>(Mutex<Option<(Arc<T>, Cached)>>);

trait Held: Send + Sync {
    /// Drops the value unless it fits in `room`, and returns the bytes that are still held. It is
    /// `None` if the slot is locked.
    fn fit(&self, room: usize) -> Option<usize>;
}

impl<T: Send + Sync> Held for Slot<T> {
    fn fit(&self, room: usize) -> Option<usize> {
        let mut held = self.0.lock_within(LOCK_TIMEOUT)?;
        held.take_if(|(_, cached)| cached.bytes() > room);
        Some(held.as_ref().map_or(0, |(_, cached)| cached.bytes()))
    }
}

/// The slots that have a value, the one built longest ago first.
static HELD: Mutex<Vec<Weak<dyn Held>>> = Mutex::new(Vec::new());

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { slot: OnceLock::new(), spent: AtomicU64::new(0) }
    }
}

impl<T: Send + Sync + 'static> Memo<T> {
    pub fn get(&self) -> Option<Arc<T>> {
        let held = self.slot.get()?.0.lock_within(LOCK_TIMEOUT)?;
        held.as_ref().map(|(value, _)| value.clone())
    }

    /// Reports work that the value would have saved, in the units of the price.
    pub fn spend(&self, work: u64) {
        self.spent.fetch_add(work, Relaxed);
    }

    /// Builds and keeps a new value, if `price` was spent and the budget has room. `build` gives
    /// the value with its size in bytes.
    ///
    /// The sum starts again first. So only one reader builds, and a build that a timeout stops is
    /// not tried by every later request.
    pub fn build_if_due<E>(
        &self,
        price: u64,
        build: impl FnOnce() -> Result<(T, usize), E>,
    ) -> Result<Option<Arc<T>>, E> {
        let claim = |spent| (spent >= price.max(1)).then_some(0);
        if self.spent.fetch_update(Relaxed, Relaxed, claim).is_err() {
            return Ok(None);
        }
        let Some((value, size)) = cancel::if_room(limit() / BUDGET_SHARE, build).transpose()?
        else {
            return Ok(None);
        };
        let value = Arc::new(value);
        self.keep(&value, size);
        Ok(Some(value))
    }

    fn keep(&self, value: &Arc<T>, size: usize) -> Option<()> {
        let slot = self.slot.get_or_init(|| Arc::new(Slot(Mutex::new(None))));
        let mut all = HELD.lock_within(LOCK_TIMEOUT)?;
        let room = (limit() / BUDGET_SHARE).checked_sub(size)?;
        uncounted(|| {
            slot.fit(0);
            keep_newest(&mut all, room);
        });
        let cached = Cached::new(size.max(1), Cache::Memos, clear_all)?;
        *slot.0.lock_within(LOCK_TIMEOUT)? = Some((value.clone(), cached));
        all.push(Arc::downgrade(slot) as _);
        Some(())
    }
}

/// Drops values until the rest fit in `room` bytes.
fn keep_newest(all: &mut Vec<Weak<dyn Held>>, mut room: usize) {
    all.reverse();
    all.retain(|slot| {
        let Some(slot) = slot.upgrade() else { return false };
        // A locked slot stays in the list, so that a later call can drop its value.
        slot.fit(room).inspect(|held| room -= held) != Some(0)
    });
    all.reverse();
}

fn clear_all() {
    if let Some(mut all) = HELD.lock_within(LOCK_TIMEOUT) {
        keep_newest(&mut all, 0);
    }
}
