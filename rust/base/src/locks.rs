//! The standard library's locks, without poisoning: their users deal with panics themselves.
//!
//! parking_lot's will not do. It lists waiting threads in one table for the process, by pointers
//! into their stacks. A forked child has that table but not those threads, so a lock of its own
//! can crash or hang it.

pub use std::sync::MutexGuard;
use std::sync::{self, PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// A mutex that is not fair: a thread that unlocks may lock again before a waiting one has woken.
#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(error)) => Some(error.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Locks, or gives up after `most`. A child that was forked while another thread held the lock
    /// has no thread to release it, so a wait for one of the whole process must be bounded.
    pub fn lock_within(&self, most: Duration) -> Option<MutexGuard<'_, T>> {
        let mut deadline = None;
        loop {
            if let Some(guard) = self.try_lock() {
                return Some(guard);
            }
            let now = Instant::now();
            if now >= *deadline.get_or_insert(now + most) {
                return None;
            }
            std::thread::yield_now();
        }
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Condvar(sync::Condvar);

impl Condvar {
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut pending: impl FnMut(&T) -> bool,
    ) -> MutexGuard<'a, T> {
        // The standard library's own loop ends early on a poisoned lock.
        while pending(&guard) {
            guard = self.0.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
        guard
    }

    /// Waits once, for at most `most`. The wait may end spuriously.
    pub fn wait_for<'a, T>(&self, guard: MutexGuard<'a, T>, most: Duration) -> MutexGuard<'a, T> {
        self.0.wait_timeout(guard, most).unwrap_or_else(PoisonError::into_inner).0
    }
}
