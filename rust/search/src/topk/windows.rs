//! Any query: its scorer prunes each window against the threshold, and scores what is left.

use shoal_index::{DocId, SegmentReader, WINDOW};

use super::TopK;
use crate::window::next_window;
use crate::{Mask, Result, Weight};

pub(super) fn collect(
    weight: &dyn Weight,
    reader: &SegmentReader,
    segment_base: DocId,
    top: &mut TopK,
) -> Result<()> {
    let Some(mut scorer) = weight.scorer(reader)? else { return Ok(()) };
    let (max_doc, max_score) = (reader.max_doc(), scorer.max_score());
    let (mut from, mut scores) = (0, [0.0; WINDOW]);
    while let Some(base) = next_window(&mut *scorer, from, max_doc) {
        if !top.could_keep(max_score, segment_base + base) {
            break;
        }
        let mut mask = Mask::rows(base, max_doc, reader.searchable());
        // Segments and windows come here in order, so a document that ties with a hit ranks below it.
        if let Some(threshold) = top.threshold() {
            scorer.prune(base, &mut mask, threshold.into());
        }
        if !mask.is_empty() {
            scorer.score(base, &mut mask, &mut scores);
            mask.iter().for_each(|at| top.offer(scores[at], segment_base + base + at as DocId));
        }
        from = base + WINDOW as DocId;
    }
    Ok(())
}
