//! Two ways of holding a shard open.

use std::ops::{Deref, DerefMut};

use shoal_base::locks::{Condvar, Mutex, MutexGuard};

use super::Writer;

/// The write lock of a shard that is not closed.
pub(super) struct WriterGuard<'a>(MutexGuard<'a, Option<Writer>>);

impl<'a> WriterGuard<'a> {
    pub fn new(guard: MutexGuard<'a, Option<Writer>>) -> Option<Self> {
        guard.is_some().then_some(Self(guard))
    }
}

impl Deref for WriterGuard<'_> {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        self.0.as_ref().expect("it was there when it was locked")
    }
}

impl DerefMut for WriterGuard<'_> {
    fn deref_mut(&mut self) -> &mut Writer {
        self.0.as_mut().expect("it was there when it was locked")
    }
}

/// Counts the work under way. Unlike the read side of an `RwLock`, work may begin within work.
#[derive(Default)]
pub(super) struct Working {
    count: Mutex<usize>,
    ended: Condvar,
}

pub(super) struct Work<'a>(&'a Working);

impl Working {
    pub fn begin(&self) -> Work<'_> {
        *self.count.lock() += 1;
        Work(self)
    }

    /// Waits until there is no work, and lets none begin while the guard lives.
    pub fn exclude(&self) -> MutexGuard<'_, usize> {
        self.ended.wait_while(self.count.lock(), |&count| count > 0)
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        let mut count = self.0.count.lock();
        *count -= 1;
        if *count == 0 {
            self.0.ended.notify_all();
        }
    }
}
