//! Matching, scoring and ranking within one shard.
//!
//! A `Query` is what was asked. A [`Binder`] turns it into a [`Weight`], which has the shard's
//! statistics. That makes a [`Scorer`] for each segment, which works a window of documents at a
//! time. [`top_k`], [`count`] and [`for_each_window`] drive the scorers.
//!
//! `queries` has the weight and the scorer of each kind of query. [`sort`] ranks by fields, and
//! `cache` keeps the matches of repeated filters. [`expression`] is in this crate because a query
//! can hold an expression and an expression can hold a query. [`table`] holds SQL's rows by column.

mod cache;
mod can_match;
pub mod columnar;
mod count;
mod error;
mod explanation;
pub mod expression;
mod queries;
pub mod scorer;
mod similarity;
pub mod sort;
mod statistics;
pub mod table;
pub mod topk;
pub mod weight;
mod window;

pub use cache::mark_repeated_filters;
pub use can_match::can_match;
pub use count::{count, count_past};
pub use error::{Error, Fault, Result};
pub use explanation::Explanation;
pub use queries::nested::children;
pub use scorer::Scorer;
pub use similarity::TermScoring;
pub use statistics::Statistics;
pub use topk::{ScoredDoc, top_k, top_k_after, top_k_with_count};
pub use weight::{Binder, Weight};
pub use window::{Mask, Scores, Sums, candidate_windows, for_each_window, matching_docs, scan};
