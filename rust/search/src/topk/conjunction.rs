//! All of several terms: intersect first, a block of the rarest at a time, and score what is left.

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
    let (mut docs, mut candidates) = ([0; BLOCK], Candidates::new());
    for block in 0..intersection.block_count() {
        let bound = (f64::from(terms[0].block_bound(block)) + others) as f32;
        if !top.could_keep(bound, accept.base + terms[0].postings().block_start(block)) {
            continue;
        }
        let (found, floor) = (intersection.matches_in(block, &mut docs), top.floor().into());
        candidates.start(found.iter().map(|&doc| (doc, 0.0, all)));
        for term in &mut terms {
            candidates.add_scores(term, floor);
        }
        candidates.hits().for_each(|(doc, score)| accept.offer(top, score, doc));
    }
    Ok(())
}
