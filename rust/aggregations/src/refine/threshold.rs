//! Bounds on scores that add up over the shards, as in the TPUT algorithm of Cao and Wang,
//! "Efficient Top-K Query Calculation in Distributed Networks" (2004).
//!
//! A score is the number that an order starts with, negated if it ascends, so the best is the
//! greatest. Unlike in the paper, scores may be negative.

use foldhash::HashMap;

use crate::key::Key;
use crate::messages::Scores;

/// The relative slack in a bound: far more than the error of a sum over the shards, and far less
/// than one document.
const ROUNDING: f64 = 1e-13;

pub(super) struct Bounds<'s> {
    /// A score that `size` keys are sure to reach.
    pub reached: f64,
    /// The listed keys that may be among the best, unless a key that no shard listed may be too.
    pub candidates: Option<Vec<&'s Key>>,
}

impl<'s> Bounds<'s> {
    /// `None` if fewer than `size` keys are listed, or a score is not finite.
    pub fn new(shards: &'s [Scores], size: usize) -> Option<Self> {
        let all_low: f64 = shards.iter().map(|shard| shard.omitted.low).sum();
        let all_high: f64 = shards.iter().map(|shard| shard.omitted.high).sum();
        let mut magnitude = all_high - all_low;
        let mut ranges: HashMap<&Key, (f64, f64)> = HashMap::default();
        for Scores { listed, omitted } in shards {
            let mut greatest = 0f64;
            for (key, score) in listed {
                let (low, high) = ranges.entry(key).or_insert((all_low, all_high));
                *low += score - omitted.low;
                *high += score - omitted.high;
                greatest = if score.is_nan() { f64::INFINITY } else { greatest.max(score.abs()) };
            }
            magnitude += greatest;
        }
        if ranges.len() < size || !magnitude.is_finite() {
            return None;
        }
        let mut lows: Vec<f64> = ranges.values().map(|range| range.0).collect();
        let (_, last, _) = lows.select_nth_unstable_by(size - 1, |a, b| b.total_cmp(a));
        let reached = *last - magnitude * ROUNDING;
        // A key that only ties may still win, by a later criterion or by its key.
        let possible = ranges.into_iter().filter(|(_, range)| range.1 >= reached);
        let candidates = (all_high < reached).then(|| possible.map(|(key, _)| key).collect());
        Some(Self { reached, candidates })
    }
}
