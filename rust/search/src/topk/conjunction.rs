//! All of several terms, a block of the rarest at a time.
//!
//! At first the block is intersected, and what is left is scored. Once a hit needs much of the
//! rarest term's best score, the block is scored first, in vector lanes, which leaves few rows.

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::candidates::Candidates;
use super::{Accept, TopK};
use crate::queries::term::{TermScorer, TermWeight};
use crate::scorer::Intersection;
use crate::{Result, Scorer};

pub(super) fn collect(weights: &[&TermWeight], mut accept: Accept, top: &mut TopK) -> Result<()> {
    let terms = weights.iter().map(|weight| weight.term_scorer(accept.reader));
    let Some(mut terms) = terms.collect::<Result<Option<Vec<TermScorer>>>>()? else {
        return Ok(());
    };
    terms.sort_by_key(|term| term.cost());
    let mut intersection = Intersection::new(terms.iter().map(|term| *term.postings()));
    let others: f64 = terms[1..].iter().map(|term| f64::from(term.max_score())).sum();
    let all = others + f64::from(terms[0].max_score());
    let (mut docs, mut scores, mut candidates) = ([0; BLOCK], [0.0; BLOCK], Candidates::new());
    for block in 0..intersection.block_count() {
        cancel::check_at(block);
        let bound = (f64::from(terms[0].block_bound(block)) + others) as f32;
        if !top.could_keep(bound, accept.base + terms[0].postings().block_start(block)) {
            continue;
        }
        let floor = f64::from(top.floor());
        let needed = ((floor - others) as f32).next_down();
        let found = match intersection.is_worth_scoring_first(needed / terms[0].max_score()) {
            true => {
                let count = terms[0].score_block_above(block, needed, &mut docs, &mut scores);
                intersection.keep_common(&mut docs, count)
            }
            false => intersection.matches_in(block, &mut docs),
        };
        if found.is_empty() {
            continue;
        }
        candidates.start(found.iter().map(|&doc| (doc, 0.0, all)));
        for term in &mut terms {
            candidates.add_scores(term, floor);
        }
        candidates.hits().for_each(|(doc, score)| accept.offer(top, score, doc));
    }
    Ok(())
}
