//! A phrase: positions are read only for documents whose term frequencies could make a hit.
//!
//! A phrase occurs no more often than its rarest term, so that term's impacts bound whole blocks.

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::{Accept, TopK};
use crate::queries::phrase::{PhraseScorer, PhraseWeight};
use crate::queries::term::TermScorer;
use crate::scorer::Intersection;
use crate::{Result, Scorer};

pub(super) fn collect(weight: &PhraseWeight, mut accept: Accept, top: &mut TopK) -> Result<()> {
    let Some(PhraseScorer { mut matcher, norms, scoring }) = weight.phrase_scorer(accept.reader)?
    else {
        return Ok(());
    };
    // It scores each row as if the phrase occurred as often as the rarest term.
    let lead = TermScorer::new(matcher.lists().next().expect("a phrase has terms"), norms, scoring);
    let mut intersection = Intersection::new(matcher.lists());
    let (mut docs, mut scores) = ([0; BLOCK], [0.0; BLOCK]);
    for block in 0..intersection.block_count() {
        cancel::check_at(block);
        if !top
            .could_keep(lead.block_bound(block), accept.base + lead.postings().block_start(block))
        {
            continue;
        }
        let floor = top.floor();
        let mut count = match intersection.is_worth_scoring_first(floor / lead.max_score()) {
            true => {
                let count = lead.score_block_above(block, floor, &mut docs, &mut scores);
                intersection.keep_common(&mut docs, count).len()
            }
            false => intersection.matches_in(block, &mut docs).len(),
        };
        if count > 0 && top.threshold().is_some() {
            count = matcher.keep_promising(&mut docs, count, |doc, freq| {
                top.could_keep(scoring.score(freq as f32, norms.get(doc)), accept.base + doc)
            });
        }
        if count > 0 {
            matcher.for_each_match(&docs[..count], |doc, freq| {
                accept.offer(top, scoring.score(freq as f32, norms.get(doc)), doc);
            });
        }
    }
    Ok(())
}

/// Collects with no pruning, and returns the number of matches. That costs little more than
/// counting them alone.
pub(super) fn collect_all(
    weight: &PhraseWeight,
    mut accept: Accept,
    top: &mut TopK,
) -> Result<u64> {
    let reader = accept.reader;
    let Some(mut scorer) = weight.phrase_scorer(reader)? else { return Ok(0) };
    let (norms, scoring, mut total) = (scorer.norms, scorer.scoring, 0);
    scorer.matcher.for_all_matches(|doc, freq| {
        total += u64::from(reader.searchable().is_none_or(|rows| rows.contains(doc)));
        accept.offer(top, scoring.score(freq as f32, norms.get(doc)), doc);
    });
    Ok(total)
}
