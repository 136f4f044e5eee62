//! Weights: queries bound to a shard's statistics, ready to make a scorer for each segment.

mod binder;
mod boolean;
mod constant;
mod dis_max;
mod dispatch;
mod numbers;
mod phrase;
mod term;
mod term_sets;

pub use binder::{Binder, TermState};
pub use boolean::BoolWeight;
pub use constant::{ConstantWeight, FilterWeight, Matcher};
pub use dis_max::DisMaxWeight;
pub use phrase::PhraseWeight;
use shoal_index::{DocId, SegmentReader, WINDOW};
pub use term::TermWeight;
pub use term_sets::TermUnion;

use crate::scorer::BoxedScorer;
use crate::{Explanation, Mask, Result};

/// A query with its statistics. It serves only the segments that it was bound to.
pub trait Weight: Send + Sync {
    /// The scorer for one segment, or `None` if nothing there can match.
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>>;

    /// How row `doc` came by its score, or `None` if it does not match.
    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>>;

    /// Tells top-k and counting whether a specialised algorithm applies.
    fn shape(&self) -> Shape<'_> {
        Shape::Other
    }
}

/// The forms of query that have algorithms of their own.
pub enum Shape<'a> {
    /// Matches every row.
    All,
    Term(&'a TermWeight),
    Phrase(&'a PhraseWeight),
    /// The sum of terms, of which any must match.
    Disjunction(Vec<&'a TermWeight>),
    /// The sum of terms, of which all must match.
    Conjunction(Vec<&'a TermWeight>),
    /// One of the four above, among the rows that pass the unscored clauses of a bool.
    Filtered(Box<Shape<'a>>, &'a BoolWeight),
    Other,
}

/// The score of one row, or `None` if it does not match.
pub fn score_of(weight: &dyn Weight, reader: &SegmentReader, doc: DocId) -> Result<Option<f32>> {
    let Some(mut scorer) = weight.scorer(reader)? else { return Ok(None) };
    let (offset, mut mask, mut scores) = (doc as usize % WINDOW, Mask::EMPTY, vec![0.0; WINDOW]);
    mask.insert(offset);
    scorer.score(doc - offset as DocId, &mut mask, scores.first_chunk_mut().expect("a window"));
    Ok(mask.contains(offset).then_some(scores[offset]))
}

/// The scorers of those of `weights` that can match in the segment.
fn scorers<'a>(
    weights: &'a [Box<dyn Weight + 'a>],
    reader: &'a SegmentReader,
) -> Result<Vec<BoxedScorer<'a>>> {
    weights.iter().filter_map(|weight| weight.scorer(reader).transpose()).collect()
}

/// The explanations of those of `weights` that match `doc`.
fn explanations(
    weights: &[Box<dyn Weight>],
    reader: &SegmentReader,
    doc: DocId,
) -> Result<Vec<Explanation>> {
    weights.iter().filter_map(|weight| weight.explain(reader, doc).transpose()).collect()
}
