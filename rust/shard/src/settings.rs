//! What can be tuned in a shard. All of it may change while the shard is open.

use std::time::Duration;

use serde_json::Value;
use shoal_base::OptionError;
use shoal_base::settings::Reader;
use shoal_index::Compression;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// A write is synced before it is acknowledged.
    Request,
    /// Writes are synced every `sync_interval`.
    Async,
}

/// A duration of `None` means never.
#[derive(Clone, Debug)]
pub struct Settings {
    pub refresh_interval: Option<Duration>,
    /// When the version of a deleted document is forgotten.
    pub gc_deletes: Option<Duration>,
    pub durability: Durability,
    pub sync_interval: Option<Duration>,
    pub flush_threshold_size: u64,
    pub flush_threshold_age: Option<Duration>,
    pub codec: Compression,
    pub segments_per_tier: f64,
    pub max_merge_at_once: usize,
    pub max_merged_segment: u64,
    /// Smaller segments count as this large, so that they do not make many tiers.
    pub floor_segment: u64,
    pub deletes_pct_allowed: f64,
    pub expunge_deletes_allowed: f64,
    /// How long a shard goes without a new segment before it merges further than the tiers ask.
    /// It is `None` under a block on writes, whose owner expects the files to stay as they are.
    pub idle_merge_after: Option<Duration>,
    /// Whether the shard may have other copies. If so, this one can always go back to the global
    /// checkpoint that it is told.
    pub replicated: bool,
    /// The most log that is kept only for other copies to catch up from.
    pub retention_size: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_json(&Value::Null, false).expect("the defaults are valid")
    }
}

impl Settings {
    /// Reads an index's nested settings, without the `index` level.
    pub fn from_json(settings: &Value, replicated: bool) -> Result<Self, OptionError> {
        let settings = Reader(settings);
        let mut is_blocked = false;
        for block in ["blocks.write", "blocks.read_only", "blocks.read_only_allow_delete"] {
            is_blocked |= settings.get::<bool>(block)?;
        }
        Ok(Self {
            refresh_interval: settings.interval("refresh_interval")?,
            gc_deletes: settings.interval("gc_deletes")?,
            durability: settings.parsed("translog.durability", |name| {
                match &*name.to_ascii_lowercase() {
                    "request" => Some(Durability::Request),
                    "async" => Some(Durability::Async),
                    _ => None,
                }
            })?,
            sync_interval: settings.interval("translog.sync_interval")?,
            flush_threshold_size: settings.bytes("translog.flush_threshold_size")?,
            flush_threshold_age: settings.interval("translog.flush_threshold_age")?,
            codec: settings.parsed("codec", |name| match name {
                "default" => Some(Compression::Lz4),
                "best_compression" => Some(Compression::Zstd),
                _ => None,
            })?,
            segments_per_tier: settings.get("merge.policy.segments_per_tier")?,
            max_merge_at_once: settings.get("merge.policy.max_merge_at_once")?,
            max_merged_segment: settings.bytes("merge.policy.max_merged_segment")?,
            floor_segment: settings.bytes("merge.policy.floor_segment")?,
            deletes_pct_allowed: settings.get("merge.policy.deletes_pct_allowed")?,
            expunge_deletes_allowed: settings.get("merge.policy.expunge_deletes_allowed")?,
            idle_merge_after: settings.interval("merge.policy.idle_after")?.filter(|_| !is_blocked),
            replicated,
            retention_size: 512 << 20,
        })
    }

    /// Whether a deletion made at `deleted_at` is forgotten by `now`, both in milliseconds.
    pub(crate) fn has_forgotten(&self, deleted_at: u64, now: u64) -> bool {
        let age = Duration::from_millis(now.saturating_sub(deleted_at));
        self.gc_deletes.is_some_and(|limit| age >= limit)
    }
}
