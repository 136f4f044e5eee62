//! Phrases. `weight`, `scorer` and `matcher` serve an exact phrase, and `multi_phrase` serves all others.

mod matcher;
pub(super) mod multi_phrase;
mod scorer;
mod sloppy;
mod weight;

pub use matcher::PhraseMatcher;
pub use scorer::PhraseScorer;
pub use weight::PhraseWeight;
