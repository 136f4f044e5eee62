//! Keeping a forked child away from its parent's objects.
//!
//! Their threads do not exist in the child, their locks may be held for ever, and dropping them
//! would remove files that the parent is using.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::errors::Failure;

/// How many forks lie behind this process. Asking for its id would cost a system call each time.
static FORKS: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

pub fn count_forks(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let hooks = [("after_in_child", wrap_pyfunction!(note_fork, module)?)].into_py_dict(py)?;
    py.import("os")?.call_method("register_at_fork", (), Some(&hooks)).map(drop)
}

/// A value that only the process that made it may use or drop.
pub struct Owned<T> {
    value: Option<T>,
    forks: u64,
    /// Dropping goes by this instead, as it may come before the hook has run, or without it.
    process: u32,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), forks: FORKS.load(Relaxed), process: std::process::id() }
    }

    pub fn get(&self) -> Result<&T, Failure> {
        let reason = "this was opened before a fork, and belongs to the parent process";
        let value = self.value.as_ref().filter(|_| self.forks == FORKS.load(Relaxed));
        value.ok_or_else(|| Failure::new("already_closed_exception", 503, reason))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}
