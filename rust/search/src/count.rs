//! Counting matches: bit operations and skipping, with no scoring.

use std::ops::ControlFlow;
use std::sync::Arc;

use shoal_index::{BLOCK, SegmentReader};

use crate::queries::phrase::PhraseWeight;
use crate::queries::term::TermWeight;
use crate::scorer::Intersection;
use crate::weight::FastPath;
use crate::{Result, Weight, for_each_window};

/// The number of searchable documents that match.
pub fn count(weight: &dyn Weight, segments: &[Arc<SegmentReader>]) -> Result<u64> {
    let fast_path = weight.fast_path();
    let mut total = 0;
    for reader in segments {
        let known = match &fast_path {
            FastPath::All => Some(reader.num_docs().into()),
            FastPath::Term(term) if reader.searchable().is_none() => {
                Some(term.postings(reader)?.map_or(0, |postings| postings.doc_freq().into()))
            }
            FastPath::Conjunction(terms) => count_by_skipping(terms, reader)?,
            FastPath::Phrase(phrase) => Some(count_phrase(phrase, reader)?),
            _ => None,
        };
        match known {
            Some(count) => total += count,
            None => for_each_window(weight, reader, false, |_, mask, _| {
                total += u64::from(mask.count());
                ControlFlow::Continue(())
            })?,
        }
    }
    Ok(total)
}

/// Counts a conjunction from its rarest list, unless all are bitsets and windows are quicker.
fn count_by_skipping(terms: &[&TermWeight], reader: &SegmentReader) -> Result<Option<u64>> {
    let lists =
        terms.iter().map(|term| term.postings(reader)).collect::<Result<Option<Vec<_>>>>()?;
    let Some(mut lists) = lists else { return Ok(Some(0)) };
    lists.sort_by_key(|postings| postings.doc_freq());
    if lists[0].dense().is_some() {
        return Ok(None);
    }
    let (mut intersection, mut docs, mut total) = (Intersection::new(lists), [0; BLOCK], 0);
    for block in 0..intersection.block_count() {
        let found = intersection.matches_in(block, &mut docs);
        total += match reader.searchable() {
            Some(searchable) => found.iter().filter(|&&doc| searchable.contains(doc)).count(),
            None => found.len(),
        } as u64;
    }
    Ok(Some(total))
}

fn count_phrase(phrase: &PhraseWeight, reader: &SegmentReader) -> Result<u64> {
    let Some(mut scorer) = phrase.phrase_scorer(reader)? else { return Ok(0) };
    let mut intersection = Intersection::new(scorer.matcher.lists());
    let (mut docs, mut total) = ([0; BLOCK], 0);
    for block in 0..intersection.block_count() {
        scorer.matcher.for_each_match(intersection.matches_in(block, &mut docs), |doc, _| {
            total += u64::from(reader.searchable().is_none_or(|rows| rows.contains(doc)));
        });
    }
    Ok(total)
}
