//! Scorers, collectors and the phases of a search.
