//! Phrases. `weight` and `scorer` serve an exact phrase, and `multi_phrase` serves all others.

pub(super) mod multi_phrase;
mod scorer;
mod sloppy;
mod weight;

pub use scorer::{PhraseMatcher, PhraseScorer};
pub use weight::PhraseWeight;
