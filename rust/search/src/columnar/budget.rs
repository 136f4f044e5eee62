//! The memory that aggregations and expressions may use, shared by all that run in this process.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

const LIMIT: usize = 1 << 30;

/// Memory is reserved in steps, so that most charges touch nothing shared.
const STEP: usize = 1 << 20;

static RESERVED: AtomicUsize = AtomicUsize::new(0);

/// One shard's share, which is given back when it is dropped.
#[derive(Default)]
pub struct Budget {
    used: Cell<usize>,
    reserved: Cell<usize>,
}

impl Budget {
    /// Accounts for `bytes` that stay in use until the shard is done.
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.used.set(self.used.get().saturating_add(bytes));
        if self.used.get() <= self.reserved.get() + STEP { Ok(()) } else { self.reserve() }
    }

    /// Checks that there is room for `bytes` that will soon be freed.
    pub fn allow(&self, bytes: usize) -> Result<()> {
        self.charge(bytes)?;
        self.used.set(self.used.get() - bytes);
        Ok(())
    }

    /// Lengthens `items` to `length`, if it is shorter.
    #[inline]
    pub fn grow<T: Clone>(&self, items: &mut Vec<T>, length: usize, filler: &T) -> Result<()> {
        if length > items.len() {
            self.charge((length - items.len()) * size_of::<T>())?;
            items.resize(length, filler.clone());
        }
        Ok(())
    }

    pub fn used(&self) -> usize {
        self.used.get()
    }

    /// Hands over what was charged since `used` was `mark`, for results that outlive the shard.
    pub fn split_off(&self, mark: usize) -> Reserved {
        let bytes = self.used.replace(mark).saturating_sub(mark).min(self.reserved.get());
        self.reserved.set(self.reserved.get() - bytes);
        Reserved(bytes)
    }

    #[cold]
    fn reserve(&self) -> Result<()> {
        let more = self.used.get().min(2 * LIMIT) - self.reserved.get();
        self.reserved.set(self.reserved.get() + more);
        if RESERVED.fetch_add(more, Ordering::Relaxed) + more > LIMIT {
            return Err(Error::OutOfMemory(format!(
                "aggregations and expressions need more than the {LIMIT} bytes of memory that they \
                 may use: narrow the query, nest fewer levels, or page with a [composite] aggregation"
            )));
        }
        Ok(())
    }
}

/// Memory that counts against the limit until this is dropped.
#[derive(Debug, Default)]
pub struct Reserved(usize);

impl Drop for Reserved {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Ordering::Relaxed);
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.reserved.get(), Ordering::Relaxed);
    }
}
