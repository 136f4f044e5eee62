//! Filters a block of candidates by which terms they have, before any of those terms is scored.
//!
//! A test of one bit costs a fraction of scoring, and most rows lack most terms.

use std::borrow::Cow;

use shoal_index::{BLOCK, DocId};

use super::filter_block::Rows;
use crate::Scorer;
use crate::queries::term::TermScorer;

/// The rows that have a term, one bit each.
pub(super) struct Presence<'a>(Option<Cow<'a, [[u8; 8]]>>);

impl<'a> Presence<'a> {
    pub fn of(term: &TermScorer<'a>) -> Self {
        Self(term.postings().dense().map(|bits| bits.words().into()))
    }

    /// Decodes a sparse list into bits, if that costs less than searching it for `probes` rows.
    pub fn prepare(&mut self, term: &TermScorer, probes: u64, max_doc: DocId) {
        // In units of setting one bit: a search costs about 32, and one unit clears 512 bits.
        if self.0.is_some() || 32 * probes < term.cost() + u64::from(max_doc) / 512 {
            return;
        }
        let (mut words, mut docs) = (vec![[0; 8]; max_doc.div_ceil(64) as usize], [0; BLOCK]);
        let bytes = words.as_flattened_mut();
        for block in 0..term.postings().block_count() {
            let count = term.postings().decode_docs(block, &mut docs);
            docs[..count].iter().for_each(|&doc| bytes[doc as usize / 8] |= 1 << (doc % 8));
        }
        self.0 = Some(words.into());
    }
}

/// The rows of a block, each with how far above the floor it could still come.
///
/// Margins are in fixed point, and always rounded in the row's favour. The low bits of a margin
/// hold the row's place in its block, so that there is one array less to move.
pub(super) struct BoundFilter {
    rows: Rows,
    /// Units of margin to a point of score.
    scale: f32,
}

const PLACE_BITS: u32 = BLOCK.ilog2();
/// The units that the best possible score is worth.
const UNITS: f32 = (1 << 20) as f32;
/// Adding this to a small float leaves it, rounded to an integer, in the low bits.
const ROUNDER: f32 = (1 << 23) as f32;

impl BoundFilter {
    /// No row can score more than `most` in all.
    pub fn new(most: f64) -> Self {
        Self { rows: Rows::new(), scale: UNITS / (most as f32).max(1e-20) }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.count == 0
    }

    /// Starts afresh with rows that have `scores` and may gain `slack` more.
    #[inline]
    pub fn start(&mut self, docs: &[DocId; BLOCK], scores: &[f32], slack: f64, floor: f64) {
        // The three units outweigh the rounding here and below.
        let offset = ((slack - floor) * f64::from(self.scale)) as i32 + 3;
        for ((place, margin), score) in (0..).zip(&mut self.rows.margins).zip(scores) {
            let units = (score * self.scale + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
            *margin = (units as i32).wrapping_add(offset) << PLACE_BITS | place;
        }
        let all_negative =
            self.rows.margins[..scores.len()].iter().fold(-1, |all, margin| all & margin) < 0;
        (self.rows.docs, self.rows.count) = (*docs, if all_negative { 0 } else { scores.len() });
    }

    /// Takes the term's best score from the margin of each row that lacks it.
    #[inline]
    pub fn subtract_absent(&mut self, term: &mut TermScorer, presence: &Presence) {
        let cost = ((f64::from(term.max_score()) * f64::from(self.scale)) as i32) << PLACE_BITS;
        match &presence.0 {
            Some(words) => self.rows.filter_block_by_bits(words.as_flattened(), cost),
            None => {
                self.rows.filter_block(0, |_| true);
                self.rows.filter_block(cost, |doc| term.cursor.find(doc).is_some());
            }
        }
    }

    /// The rows that are left, each by its place in the block, with its margin as a score.
    pub fn rows(&self) -> impl Iterator<Item = (usize, f64)> {
        let (margins, unit) = (&self.rows.margins[..self.rows.count], 1.0 / f64::from(self.scale));
        let left = margins.iter().filter(|&&margin| margin >= 0);
        left.map(move |&margin| (margin as usize % BLOCK, f64::from(margin >> PLACE_BITS) * unit))
    }
}
