//! Aggregations over columns.
//!
//! | Phase | Where | What |
//! | --- | --- | --- |
//! | [`Aggregations::parse`] | each index | a `Plan` and a `NamedSpec` for each aggregation |
//! | [`Aggregations::collect`] | each shard | a tree of `Collector`s turns matches into `Part`s |
//! | [`Refinement`], [`Aggregations::reply`] | both, if a `terms` left out buckets that may matter | more rounds complete the parts |
//! | [`reduce`] | the coordinator | the specs merge the parts, and pipelines run on the result |
//! | [`tabulate`], in its place | the coordinator | SQL's groups become a table |
//!
//! Matches pass down the tree as blocks of (document, bucket of the parent). A collector keeps
//! the state of all its parent's buckets in flat arrays, so that a virtual call is made for each
//! block, and never for a document or a bucket.
//!
//! Imports point down this list, and `tests/test_rust_modules.py` refuses a circle:
//!
//! | Modules | Job |
//! | --- | --- |
//! | `refine`, `pages`, `table` | the later rounds, cutting a page from several, and reducing to a table |
//! | `collect`, `slices`, `request` | the run on one shard, sharing it among threads, and parsing `aggs` |
//! | `bucket`, `metric` | a file for each aggregation, which parses, collects and reduces it |
//! | `source`, `scope`, `collector`, `reduce` | the traits and the state that those files build on |
//! | `spec`, `messages`, `part` | what travels between nodes |
//!
//! `pipeline` works on answers alone, so it is below `spec`. The other modules are small values.

mod answer;
mod block;
mod bucket;
mod collect;
mod collector;
mod decimal;
mod direction;
mod error;
mod format;
mod key;
mod messages;
mod metric;
mod pages;
mod part;
mod path;
mod pipeline;
mod reduce;
mod refine;
mod request;
mod scope;
mod sketch;
mod slices;
mod source;
mod spec;
mod statistic;
mod table;

pub use collect::Aggregations;
pub use collector::Target;
pub use error::{Error, Result};
pub use messages::{Questions, Replies};
pub use pages::{AggregationInputs, Miss, PageStarts};
pub use reduce::{Partial, Rendering, reduce};
pub use refine::Refinement;
pub use table::{GroupColumn, tabulate};
