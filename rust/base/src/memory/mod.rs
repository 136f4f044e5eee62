//! The memory budget that all requests of the process share.
//!
//! Native reads are not estimated but measured: [`CountingAllocator`] adds up what each thread
//! allocates and frees, and `cancel::check` moves that sum into the request's [`Reservation`].
//! Python reserves for what it holds itself.

mod allocator;
mod estimates;

use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub use self::allocator::CountingAllocator;
use self::allocator::UNRESERVED;
pub use self::estimates::{lines_size, tree_size};
use crate::stop::Stop;

static LIMIT: AtomicUsize = AtomicUsize::new(1 << 30);
/// The sum of all reservations. In a forked child it can fall below zero.
static RESERVED: AtomicIsize = AtomicIsize::new(0);
/// The sum of all that is [`Cached`], and the function that drops it for each [`Cache`].
static CACHED: AtomicUsize = AtomicUsize::new(0);
static EVICT: [OnceLock<fn()>; 2] = [const { OnceLock::new() }; 2];

/// A thread reserves in steps of this size, so that most requests touch nothing shared.
const STEP: usize = 256 << 10;

/// The size of the budget in bytes.
pub fn limit() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set_limit(bytes: usize) {
    LIMIT.store(bytes.min(isize::MAX as usize), Relaxed);
}

/// The bytes that requests hold now.
pub fn reserved() -> usize {
    RESERVED.load(Relaxed).max(0) as usize
}

/// Forgets all reservations. A forked child lacks the threads that would release them.
pub fn reset() {
    RESERVED.store(0, Relaxed);
}

/// One request's part of the budget, which is released when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Reservation(Arc<Bytes>);

struct Bytes {
    own: AtomicUsize,
    /// The sum for the thread that made the reservation, which runs one request at a time.
    of_request: Arc<AtomicUsize>,
}

impl Default for Bytes {
    fn default() -> Self {
        thread_local!(static OF_THREAD: Arc<AtomicUsize> = Arc::default());
        Self { own: AtomicUsize::new(0), of_request: OF_THREAD.with(Arc::clone) }
    }
}

impl Bytes {
    fn grow(&self, bytes: usize) {
        self.own.fetch_add(bytes, Relaxed);
        self.of_request.fetch_add(bytes, Relaxed);
    }
}

impl Reservation {
    /// Reserves `bytes` more, unless the budget has no room. The last eighth of the budget is kept
    /// for small requests, so that they go on while a large one runs into the limit.
    pub fn add(&self, bytes: usize) -> Result<(), Stop> {
        let (limit, own) = (limit(), self.bytes().saturating_add(bytes));
        let ceiling = if own <= limit / 64 { limit } else { limit - limit / 8 };
        let fits = |all: isize| all.checked_add_unsigned(bytes).filter(|&sum| sum <= ceiling as _);
        if RESERVED.fetch_update(Relaxed, Relaxed, fits).is_err() {
            return Err(refusal(self.0.of_request.load(Relaxed).saturating_add(bytes)));
        }
        if reserved() + cached() > limit {
            evict();
        }
        self.0.grow(bytes);
        Ok(())
    }

    /// Reserves `bytes` more even past the limit, for memory that cannot be refused any more.
    pub fn force(&self, bytes: usize) {
        RESERVED.fetch_add(bytes as isize, Relaxed);
        self.0.grow(bytes);
    }

    /// Releases `bytes`, or all that is reserved if that is less.
    pub fn release(&self, bytes: usize) {
        let less = |own: usize| Some(own.saturating_sub(bytes));
        let (Ok(before) | Err(before)) = self.0.own.fetch_update(Relaxed, Relaxed, less);
        self.0.of_request.fetch_sub(before.min(bytes), Relaxed);
        RESERVED.fetch_sub(before.min(bytes) as isize, Relaxed);
    }

    pub fn bytes(&self) -> usize {
        self.0.own.load(Relaxed)
    }

    /// Takes over what this thread has allocated or freed, if that amounts to a step.
    pub(crate) fn settle(&self) -> Result<(), Stop> {
        if !is_step_due() {
            return Ok(());
        }
        match UNRESERVED.replace(0) {
            grown @ 0.. => return self.add(grown as usize),
            shrunk => self.release(shrunk.unsigned_abs()),
        }
        Ok(())
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let bytes @ 1.. = *self.own.get_mut() {
            self.of_request.fetch_sub(bytes, Relaxed);
            RESERVED.fetch_sub(bytes as isize, Relaxed);
        }
    }
}

/// The part of the budget that a result takes while it is kept between requests. Requests come
/// first, so it never causes a refusal.
pub struct Cached(usize);

#[derive(Clone, Copy)]
pub enum Cache {
    PagesAhead,
    Memos,
}

impl Cached {
    pub fn bytes(&self) -> usize {
        self.0
    }

    /// `None` if the budget has no room. `evict` empties the cache when a request needs the room,
    /// and is the same function in all calls for one cache.
    pub fn new(bytes: usize, cache: Cache, evict: fn()) -> Option<Self> {
        EVICT[cache as usize].get_or_init(|| evict);
        let room = limit().saturating_sub(reserved());
        let fits = |all: usize| all.checked_add(bytes).filter(|&sum| sum <= room);
        CACHED.fetch_update(Relaxed, Relaxed, fits).is_ok().then(|| Self(bytes))
    }
}

impl Drop for Cached {
    fn drop(&mut self) {
        CACHED.fetch_sub(self.0, Relaxed);
    }
}

/// The bytes that are [`Cached`] now.
pub fn cached() -> usize {
    CACHED.load(Relaxed)
}

#[cold]
fn evict() {
    uncounted(|| EVICT.iter().filter_map(OnceLock::get).for_each(|evict| evict()));
}

/// Runs `work` that frees what was never part of this thread's request.
pub(crate) fn uncounted(work: impl FnOnce()) {
    let own = UNRESERVED.get();
    work();
    UNRESERVED.set(own);
}

/// Runs `work`, which must not call `cancel::check`, and also gives the bytes it left allocated.
pub fn measured<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = UNRESERVED.get();
    let done = work();
    (done, UNRESERVED.get().wrapping_sub(before).max(0) as usize)
}

/// A request that leaves most of the budget to others is told to wait, with the type that loaders
/// send again on.
#[cold]
fn refusal(needed: usize) -> Stop {
    let [needed_mb, budget_mb] = [needed, limit()].map(|bytes| bytes.div_ceil(1 << 20));
    let (kind, reason) = if needed > limit() / 2 {
        let reason = format!(
            "the request needs {needed_mb} MB or more, which the memory budget of {budget_mb} MB \
             has no room for: ask for less at a time, or raise SHOAL_MEMORY_BUDGET"
        );
        ("circuit_breaking_exception", reason)
    } else {
        let reason =
            format!("the memory budget of {budget_mb} MB is in use: send the request again later");
        ("es_rejected_execution_exception", reason)
    };
    Stop { kind: kind.into(), status: 429, reason }
}

#[inline]
pub(crate) fn is_step_due() -> bool {
    UNRESERVED.get().unsigned_abs() >= STEP
}

/// Starts this thread's count afresh, so that a request is not charged for earlier work.
pub(crate) fn restart_count() {
    UNRESERVED.set(0);
}
