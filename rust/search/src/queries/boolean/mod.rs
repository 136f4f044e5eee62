//! The `bool` query: required, optional and excluded clauses.

mod scorer;
mod weight;

pub use scorer::BoolScorer;
pub use weight::BoolWeight;
