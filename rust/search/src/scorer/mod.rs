//! The contract of a scorer, and the parts that the scorers in `queries` are built from.

mod column;
mod constant;
mod counters;
mod cursor;
mod filtered;
mod intersection;
mod sets;

pub(crate) use column::keep_where;
pub use column::{ColumnScorer, InRange, InSet, ValueTest};
pub use constant::ConstantScorer;
pub(crate) use counters::Counters;
pub use cursor::PostingsCursor;
pub use filtered::{FilteredScorer, filtered};
pub use intersection::Intersection;
pub use sets::{AllScorer, BitSetScorer, ListScorer, StoredBitsScorer};
use shoal_base::cancel;
use shoal_index::DocId;

use crate::{Mask, Scores, Sums};

/// One query's matches in one segment.
///
/// A scorer knows nothing of deletions: the mask that it is given holds the rows that are wanted,
/// and never one past the segment's last. `base` is a multiple of the window size. Windows may be
/// asked for in any order and more than once, though increasing order is cheapest.
pub trait Scorer {
    /// A row at or after `target` before which, from `target` on, nothing matches; `END` if
    /// nothing does. It need not match itself, so `target` is always a right answer.
    fn next_candidate(&mut self, target: DocId) -> DocId {
        target
    }

    /// About how many rows match. A conjunction asks its rarest clause first.
    fn cost(&self) -> u64;

    /// Whether each row takes real work to test, so that cheaper clauses should go first.
    fn is_costly(&self) -> bool {
        false
    }

    /// Removes from `mask` the rows that do not match.
    fn matches(&mut self, base: DocId, mask: &mut Mask);

    /// Adds to `found` each `wanted` row that matches. It may add other matching rows too.
    fn add_matches(&mut self, base: DocId, wanted: &Mask, found: &mut Mask) {
        let mut mask = wanted.clone();
        self.matches(base, &mut mask);
        found.or(&mask);
    }

    /// Does what `matches` does, and writes the score of each row left: a finite number, at least
    /// 0. Other entries of `scores` may be overwritten. A scorer that only matches scores 1.
    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        self.matches(base, mask);
        mask.iter().for_each(|offset| scores[offset] = 1.0);
    }

    /// Does what `matches` does, and adds the score of each row left to its sum. `scratch` may be
    /// overwritten.
    fn add_scores(&mut self, base: DocId, mask: &mut Mask, sums: &mut Sums, scratch: &mut Scores) {
        self.score(base, mask, scratch);
        mask.iter().for_each(|offset| sums[offset] += f64::from(scratch[offset]));
    }

    /// No row scores more than this.
    fn max_score(&self) -> f32 {
        f32::INFINITY
    }

    /// Removes from `mask` any rows that it can cheaply tell score no more than `floor`, or do
    /// not match. It may leave all of them.
    fn prune(&mut self, _base: DocId, mask: &mut Mask, floor: f64) {
        if f64::from(self.max_score()) <= floor {
            mask.clear();
        }
    }
}

/// A scorer that borrows from a segment.
pub type BoxedScorer<'a> = Box<dyn Scorer + 'a>;

/// Whether `scorer` can tell at once that it matches nothing in the window at `base`.
#[inline]
pub(crate) fn skips_window(scorer: &mut dyn Scorer, base: DocId) -> bool {
    scorer.next_candidate(base) - base >= shoal_index::WINDOW as DocId
}

/// Adds to `found` at least the `wanted` rows that `scorer` scores above `floor`.
pub(crate) fn add_competitive(
    scorer: &mut dyn Scorer,
    base: DocId,
    wanted: &Mask,
    floor: f64,
    found: &mut Mask,
) {
    cancel::check();
    if skips_window(scorer, base) {
        return;
    }
    let mut mask = wanted.clone();
    scorer.prune(base, &mut mask, floor);
    if scorer.is_costly() {
        found.or(&mask);
    } else if !mask.is_empty() {
        scorer.matches(base, &mut mask);
        found.or(&mask);
    }
}

/// The rows of `wanted` that any of `scorers` matches.
pub(crate) fn union(scorers: &mut [BoxedScorer], base: DocId, wanted: &Mask) -> Mask {
    let mut found = Mask::EMPTY;
    for (at, scorer) in scorers.iter_mut().enumerate() {
        cancel::check_at(at);
        if scorer.is_costly() {
            let mut open = wanted.clone();
            open.and_not(&found);
            scorer.add_matches(base, &open, &mut found);
        } else {
            scorer.add_matches(base, wanted, &mut found);
        }
    }
    found.and(wanted);
    found
}

/// The least candidate of any of `scorers`.
pub(crate) fn first_candidate(scorers: &mut [BoxedScorer], target: DocId) -> DocId {
    let mut least = shoal_index::END;
    for scorer in scorers {
        least = least.min(scorer.next_candidate(target));
        if least - target < shoal_index::WINDOW as DocId {
            return target;
        }
    }
    least
}
