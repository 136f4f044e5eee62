//! Scorers and top-k against scoring every document the obvious way.

mod exhaustive;
mod exhaustive_kinds;
mod pruning;
mod query_kinds;
