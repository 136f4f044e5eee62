//! Aggregations over columns.
//!
//! | Phase | Where | What |
//! | --- | --- | --- |
//! | [`Aggregations::parse`] | each index | a `Plan` and a `Shape` for each aggregation |
//! | [`Aggregations::collect`] | each shard | a tree of `Collector`s turns matches into `Part`s |
//! | [`reduce`] | the coordinator | the shapes merge the parts, and pipelines run on the result |
//!
//! Matches pass down the tree as blocks of (document, bucket of the parent). A collector keeps
//! the state of all its parent's buckets in flat arrays, so that a virtual call is made for each
//! block, and never for a document or a bucket.

mod answer;
mod block;
mod bucket;
mod collect;
mod collector;
mod decimal;
mod error;
mod format;
mod metric;
mod part;
mod path;
mod pipeline;
mod reduce;
mod request;
mod shape;
mod sketch;
mod source;

pub use collect::{Aggregations, Target};
pub use error::{Error, Result};
pub use reduce::{Partial, Rendering, reduce};
