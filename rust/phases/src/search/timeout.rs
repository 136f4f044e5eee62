//! A search's `timeout`.
//!
//! At the deadline, shards stop looking at further documents and keep what they have found (see
//! [`crate::restrict`]). Each stage then has a little longer to finish, and is dropped after that.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use shoal_base::cancel;

use crate::{Request, Run};

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Query,
    Fetch,
    Reduce,
}

impl Stage {
    /// How long after the deadline the stage is dropped.
    fn grace(self) -> Duration {
        Duration::from_millis(match self {
            Self::Query => 25,
            Self::Fetch => 50,
            Self::Reduce => 65,
        })
    }
}

/// The time for writing the aggregations of no documents, in place of those that were dropped.
const STAND_IN: Duration = Duration::from_millis(25);

pub(crate) struct Timeout {
    started: Instant,
    pub deadline: Option<Instant>,
    has_dropped: AtomicBool,
}

impl Timeout {
    pub fn start(request: &Request, run: &Run) -> Self {
        let now = Instant::now();
        let started = now.checked_sub(run.elapsed).unwrap_or(now);
        let timeout = request.timeout.unwrap_or(run.default_timeout);
        let deadline = timeout.and_then(|timeout| started.checked_add(timeout));
        Self { started, deadline, has_dropped: AtomicBool::new(false) }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Runs `work`, or gives `None` if it has to be dropped.
    pub fn within<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> Option<T> {
        let done = cancel::until(self.deadline.and_then(|at| at.checked_add(stage.grace())), work);
        if done.is_none() {
            self.mark_dropped();
        }
        done
    }

    /// Runs what stands in for a dropped stage. Its time counts from now, since freeing the
    /// stage's memory may have taken a while.
    pub fn stand_in<T>(work: impl FnOnce() -> T) -> Option<T> {
        cancel::until(Some(Instant::now() + STAND_IN), work)
    }

    pub fn mark_dropped(&self) {
        self.has_dropped.store(true, Relaxed);
    }

    /// Whether the answer lacks something because its stage was dropped.
    pub fn has_dropped(&self) -> bool {
        self.has_dropped.load(Relaxed)
    }
}
