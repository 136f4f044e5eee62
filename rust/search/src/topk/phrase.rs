//! A phrase: positions are read only for documents whose term frequencies could make a hit.
//!
//! A phrase occurs no more often than its rarest term, so that term's impacts bound whole blocks.

use shoal_index::BLOCK;

use super::{Accept, TopK};
use crate::Result;
use crate::queries::phrase::{PhraseScorer, PhraseWeight};
use crate::scorer::Intersection;

pub(super) fn collect(weight: &PhraseWeight, mut accept: Accept, top: &mut TopK) -> Result<()> {
    let Some(PhraseScorer { mut matcher, norms, scoring }) = weight.phrase_scorer(accept.reader)?
    else {
        return Ok(());
    };
    let lead = matcher.lists().next().expect("a phrase has terms");
    let (mut intersection, mut docs) = (Intersection::new(matcher.lists()), [0; BLOCK]);
    let mut promising = Vec::new();
    for block in 0..intersection.block_count() {
        let bound =
            lead.block_impacts(block).map_or(f32::INFINITY, |impacts| scoring.bound(impacts));
        if !top.could_keep(bound, accept.base + lead.block_start(block)) {
            continue;
        }
        let mut found = intersection.matches_in(block, &mut docs);
        if top.threshold().is_some() {
            promising.clear();
            promising.extend(found.iter().filter(|&&doc| {
                let (norm, place) = (norms.get(doc), accept.base + doc);
                matcher.is_promising(doc, |freq| {
                    top.could_keep(scoring.score(freq as f32, norm), place)
                })
            }));
            found = &promising;
        }
        if !found.is_empty() {
            matcher.for_each_match(found, |doc, freq| {
                accept.offer(top, scoring.score(freq as f32, norms.get(doc)), doc);
            });
        }
    }
    Ok(())
}
