//! What a shard does by the clock. The runtime's timer only starts work, and never does any.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use shoal_base::locks::Mutex;

use super::Core;
use crate::Durability;
use crate::runtime::PoolKind;

/// Shorter intervals are taken as this, so that the timer cannot spin.
const SHORTEST: Duration = Duration::from_millis(5);

type Start = fn(&Arc<Core>);

pub(super) struct Schedule {
    /// When the shard last looked into refreshing, syncing, flushing and merging while idle.
    last: Mutex<[Instant; 4]>,
    /// Whether such a job is queued or running.
    pub flushing: AtomicBool,
    syncing: AtomicBool,
}

impl Schedule {
    pub fn new() -> Self {
        let (flushing, syncing) = Default::default();
        Self { last: Mutex::new([Instant::now(); 4]), flushing, syncing }
    }
}

impl Core {
    /// Starts what is due, and tells when to call again.
    pub fn tick(self: &Arc<Self>, now: Instant) -> Option<Instant> {
        self.ensure_writable().ok()?;
        let settings = self.settings.load_full();
        let sync_interval =
            settings.sync_interval.filter(|_| settings.durability == Durability::Async);
        let chores: [(_, Start); 4] = [
            // A refresh fails to start only in a shard that has just closed.
            (settings.refresh_interval, |shard| drop(shard.refresh_soon())),
            (sync_interval, Self::sync_soon),
            (settings.flush_threshold_age, |shard| {
                // Tombstones become garbage by age alone.
                shard.merge_soon();
                shard.flush_soon();
            }),
            (settings.idle_merge_after, Self::merge_if_idle),
        ];
        let mut last = self.schedule.last.lock();
        let next = chores.into_iter().zip(&mut *last).filter_map(|((interval, start), last)| {
            let interval = interval?.max(SHORTEST);
            if now.saturating_duration_since(*last) >= interval {
                *last = now;
                start(self);
            }
            last.checked_add(interval)
        });
        next.min()
    }

    fn sync_soon(self: &Arc<Self>) {
        let is_behind = self.writer().is_ok_and(|writer| !writer.translog.position().is_synced());
        if is_behind && !self.schedule.syncing.swap(true, SeqCst) {
            self.in_background(PoolKind::Disk, |shard| {
                let synced = shard.sync();
                shard.schedule.syncing.store(false, SeqCst);
                synced
            });
        }
    }
}
