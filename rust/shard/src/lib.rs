//! One shard copy: translog, versions, refresh, flush and merges.
//!
//! A [`Shard`] keeps its files in a [`Directory`], and shares a [`Runtime`] with the other shards
//! of its node. It takes one [`Operation`] at a time, or its part of a [`Batch`].

mod batch;
mod buffer;
mod commit;
mod directory;
mod envelope;
mod error;
mod folder;
mod ids;
mod merge_policy;
mod open_translogs;
mod operation;
mod runtime;
mod segments;
mod settings;
mod shard;
mod terms;
mod translog;
mod update;

pub use batch::{Batch, Item, ItemResult, Refusal, ResultCounts, Stopped, Target, find_member};
pub use directory::{
    Directory, FileIdentity, FsDirectory, MappedFile, OpenFile, Spool, SpooledFile,
};
pub use error::{Error, Result};
pub use ids::automatic_id;
pub use operation::{Action, Condition, Document, Effect, Operation, Outcome, Stamp, Written};
pub use runtime::Runtime;
pub use settings::{Durability, Settings};
pub use shard::{Checkpoints, CommitInfo, LogChunk, SegmentInfo, Shard, Stats, Timed};
pub use translog::Extent;
