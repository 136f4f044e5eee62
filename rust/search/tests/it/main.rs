//! Scorers and top-k against scoring every document the obvious way.

mod exhaustive;
mod exhaustive_special;
mod pruning;
mod special;
