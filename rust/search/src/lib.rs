//! Scorers, collectors and the phases of a search.
//!
//! A `Query` is what was asked. A [`Binder`] turns it into a [`Weight`], which has the shard's
//! statistics. That makes a [`Scorer`] for each segment, which works a window of documents at a
//! time. [`top_k`], [`count`] and [`for_each_window`] drive the scorers.

pub mod calendar;
pub mod columnar;
mod count;
mod error;
mod explanation;
pub mod expression;
pub mod fetch;
pub mod highlight;
pub mod scorer;
mod similarity;
pub mod sort;
pub mod special;
mod statistics;
pub mod topk;
pub mod weight;
mod window;

pub use count::count;
pub use error::{Error, Fault, Result};
pub use explanation::Explanation;
pub use scorer::Scorer;
pub use similarity::TermScoring;
pub use statistics::Statistics;
pub use topk::{ScoredDoc, top_k, top_k_after};
pub use weight::{Binder, Weight};
pub use window::{Mask, Scores, for_each_window, matching_docs, scan};
