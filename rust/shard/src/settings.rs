//! What can be tuned in a shard. All of it may change while the shard is open.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use shoal_index::Compression;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Durability {
    /// A write is synced before it is acknowledged.
    Request,
    /// Writes are synced every `sync_interval`.
    Async,
}

/// In JSON, times are in seconds and a negative one is `None`, which means never.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "seconds")]
    pub refresh_interval: Option<Duration>,
    /// When the version of a deleted document is forgotten.
    #[serde(deserialize_with = "seconds")]
    pub gc_deletes: Option<Duration>,
    pub durability: Durability,
    #[serde(deserialize_with = "seconds")]
    pub sync_interval: Option<Duration>,
    #[serde(deserialize_with = "bytes")]
    pub flush_threshold_size: u64,
    #[serde(deserialize_with = "seconds")]
    pub flush_threshold_age: Option<Duration>,
    #[serde(deserialize_with = "codec")]
    pub codec: Compression,
    pub segments_per_tier: f64,
    pub max_merge_at_once: usize,
    #[serde(deserialize_with = "bytes")]
    pub max_merged_segment: u64,
    /// Smaller segments count as this large, so that they do not make many tiers.
    #[serde(deserialize_with = "bytes")]
    pub floor_segment: u64,
    pub deletes_pct_allowed: f64,
    pub expunge_deletes_allowed: f64,
    /// Whether the shard may have other copies. If so, this one can always go back to the global
    /// checkpoint that it is told.
    pub replicated: bool,
    /// The most log that is kept only for other copies to catch up from.
    #[serde(deserialize_with = "bytes")]
    pub retention_size: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            refresh_interval: Some(Duration::from_secs(1)),
            gc_deletes: Some(Duration::from_secs(60)),
            durability: Durability::Request,
            sync_interval: Some(Duration::from_secs(5)),
            flush_threshold_size: 512 << 20,
            flush_threshold_age: Some(Duration::from_secs(60)),
            codec: Compression::Lz4,
            segments_per_tier: 10.0,
            max_merge_at_once: 10,
            max_merged_segment: 5 << 30,
            floor_segment: 2 << 20,
            deletes_pct_allowed: 20.0,
            expunge_deletes_allowed: 10.0,
            replicated: false,
            retention_size: 512 << 20,
        }
    }
}

impl Settings {
    /// Whether a deletion made at `deleted_at` is forgotten by `now`, both in milliseconds.
    pub(crate) fn has_forgotten(&self, deleted_at: u64, now: u64) -> bool {
        let age = Duration::from_millis(now.saturating_sub(deleted_at));
        self.gc_deletes.is_some_and(|limit| age >= limit)
    }
}

fn seconds<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Duration>, D::Error> {
    Ok(Duration::try_from_secs_f64(f64::deserialize(value)?).ok())
}

fn bytes<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    let size = f64::deserialize(value)?;
    Ok(if size < 0.0 { u64::MAX } else { size as u64 })
}

fn codec<'de, D: Deserializer<'de>>(value: D) -> Result<Compression, D::Error> {
    match &*String::deserialize(value)? {
        "default" => Ok(Compression::Lz4),
        "best_compression" => Ok(Compression::Zstd),
        other => Err(serde::de::Error::unknown_variant(other, &["default", "best_compression"])),
    }
}
