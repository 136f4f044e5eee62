//! One copy of a value for all indices that define it alike, as those of one template do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use crate::Result;

/// The values in use, by the text that defines them.
///
/// Nobody waits for the lock, since in a forked child its holder may be gone. Whoever finds it taken
/// makes a copy of their own.
pub(crate) struct Interner<T>(Mutex<BTreeMap<String, Weak<T>>>);

impl<T> Interner<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, key: String, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(known) = self.0.try_lock().ok().and_then(|all| all.get(&key)?.upgrade()) {
            return Ok(known);
        }
        let value = Arc::new(build()?);
        if let Ok(mut all) = self.0.try_lock() {
            all.retain(|_, value| value.strong_count() > 0);
            all.insert(key, Arc::downgrade(&value));
        }
        Ok(value)
    }
}
