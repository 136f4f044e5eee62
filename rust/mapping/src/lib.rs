//! Field types and document parsing.

mod similarity;

pub use similarity::Similarity;
