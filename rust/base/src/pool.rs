//! Sharing the work of a request with whichever threads of a pool are idle.
//!
//! The caller works too, and never waits for a thread to become free. So a heavy request that
//! fills the pool costs the others their parallelism, but does not stall them; and a light one is
//! not delayed by the hand-over to a sleeping thread.

use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use rayon::ThreadPool;

use crate::cancel::{self, Context, POLL_INTERVAL};
use crate::locks::{Condvar, Mutex};

/// A weak handle on a thread pool. Without threads, as by default, callers work alone.
#[derive(Clone, Default)]
pub struct Pool(Weak<ThreadPool>);

type Work<'a> = &'a (dyn Fn() + Sync);

/// Helpers hold the lock while they work. Dropping this waits for them, and stops later ones from starting.
struct SharedWork(Arc<RwLock<Option<Work<'static>>>>);

impl Drop for SharedWork {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Pool {
    pub fn new(threads: &Arc<ThreadPool>) -> Self {
        Self(Arc::downgrade(threads))
    }

    /// How many threads can work on one request at once.
    pub fn threads(&self) -> usize {
        self.0.upgrade().map_or(1, |threads| threads.current_num_threads())
    }

    /// Maps `items`, keeping their order. A panic or a [stop](cancel) on any thread goes on in the
    /// caller.
    pub fn map<I, T>(&self, items: I, map: impl Fn(I::Item) -> T + Sync) -> Vec<T>
    where
        I: ExactSizeIterator + Send,
        T: Send,
    {
        let count = items.len();
        let Some(threads) = (count > 1).then(|| self.0.upgrade()).flatten() else {
            return items.map(map).collect();
        };
        let (items, done) = (Mutex::new(items.enumerate()), Mutex::new(Vec::with_capacity(count)));
        let next = || items.lock().next();
        let (context, finished) = (Context::for_helpers(), Condvar::default());
        let work = || {
            while let Some((at, item)) = next() {
                let outcome = catch_unwind(AssertUnwindSafe(|| map(item)));
                done.lock().push((at, outcome));
            }
        };
        let help = || {
            cancel::within(context.clone(), work);
            if context.is_some() {
                finished.notify_all();
            }
        };
        with_help(&threads, count.min(threads.current_num_threads()) - 1, &help, &|| {
            work();
            // Only this thread can hear Ctrl-C, so it keeps checking while it waits for the helpers.
            let has_waited_in_vain = || {
                let done = done.lock();
                done.len() < count && finished.wait_for(done, POLL_INTERVAL / 2).len() < count
            };
            while context.is_some() && has_waited_in_vain() {
                cancel::check_now();
            }
        });
        let mut done = done.into_inner();
        done.sort_unstable_by_key(|(at, _)| *at);
        done.into_iter()
            .map(|(_, outcome)| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    }
}

/// Runs `own` here, and `help` on those of the `helpers` that start before `own` has returned.
/// Rayon's scopes would wait for the others too.
fn with_help(threads: &ThreadPool, helpers: usize, help: Work, own: &dyn Fn()) {
    // SAFETY: helpers use the reference only under the read lock, and dropping `shared` takes it out
    // under the write lock before this function returns or unwinds.
    let lasting = unsafe { transmute::<Work<'_>, Work<'static>>(help) };
    let shared = SharedWork(Arc::new(RwLock::new(Some(lasting))));
    for _ in 0..helpers {
        let for_helper = shared.0.clone();
        threads.spawn(move || {
            if let Ok(held) = for_helper.try_read()
                && let Some(work) = *held
            {
                work();
            }
        });
    }
    own();
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn threads(count: usize) -> Arc<ThreadPool> {
        Arc::new(ThreadPoolBuilder::new().num_threads(count).build().unwrap())
    }

    #[test]
    fn nested_maps_keep_their_order() {
        let threads = threads(3);
        for pool in [Pool::new(&threads), Pool::default()] {
            let rows = pool.map(0..200, |row| pool.map(0..row, |column| column * row));
            assert!((0..200).all(|row| {
                rows[row].iter().copied().eq((0..row).map(|column: usize| column * row))
            }));
        }
    }

    #[test]
    fn idle_threads_help() {
        let (threads, all) = (threads(3), Barrier::new(3));
        let leaders = Pool::new(&threads).map(0..3, |_| all.wait().is_leader());
        assert_eq!(leaders.iter().filter(|is_leader| **is_leader).count(), 1);
    }

    #[test]
    fn busy_threads_are_not_waited_for() {
        let (threads, all) = (threads(2), Arc::new(Barrier::new(3)));
        let held = all.clone();
        threads.spawn_broadcast(move |_| {
            held.wait();
            held.wait();
        });
        all.wait();
        assert_eq!(Pool::new(&threads).map(0..3, |number| number + 1), [1, 2, 3]);
        all.wait();
    }

    #[test]
    #[should_panic(expected = "on a helper")]
    fn a_panic_reaches_the_caller() {
        let (threads, both) = (threads(2), Barrier::new(2));
        Pool::new(&threads).map(0..2, |_| {
            both.wait();
            assert!(rayon::current_thread_index().is_none(), "on a helper");
        });
    }
}
