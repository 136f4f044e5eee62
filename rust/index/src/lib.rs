//! Immutable segments: writing, reading and merging.
