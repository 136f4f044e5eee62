//! Joins nested rows to their parents. A row's parent is the next row of the parent's level.

use shoal_base::cancel;
use shoal_index::{BitSet, DocId, SegmentReader, WINDOW, WINDOW_WORDS};
use shoal_mapping::NESTED_PATH;
use shoal_query::function_score::Combine;
use shoal_query::{NestedQuery, NestedScore};

use crate::scorer::{BoxedScorer, PostingsCursor};
use crate::weight::score_of;
use crate::{Binder, Explanation, Mask, Result, Scorer, Scores, Weight};

/// The rows of `path` that belong to `parent`, which is a document or a row of an outer path.
pub fn children(
    reader: &SegmentReader,
    path: &str,
    parent_path: Option<&str>,
    parent: DocId,
) -> Result<Vec<DocId>> {
    let (Some(mut rows), Some(nested)) = (rows_of(reader, path)?, reader.segment().nested_rows())
    else {
        return Ok(Vec::new());
    };
    let nested = nested.present()?;
    let mut siblings = parent_path.map(|path| rows_of(reader, path)).transpose()?.flatten();
    let inside = |&row: &DocId| {
        nested.is_none_or(|nested| nested.contains(row))
            && siblings.as_mut().is_none_or(|siblings| siblings.find(row).is_none())
    };
    let start = (0..parent).rev().take_while(inside).last().unwrap_or(parent);
    Ok((start..parent).filter(|&row| rows.find(row).is_some()).collect())
}

fn rows_of<'a>(reader: &'a SegmentReader, path: &str) -> Result<Option<PostingsCursor<'a>>> {
    let Some(field) = reader.segment().field(NESTED_PATH) else { return Ok(None) };
    let postings =
        field.term_info(path.as_bytes())?.map(|info| field.postings(info)).transpose()?;
    Ok(postings.map(PostingsCursor::new))
}

pub(super) struct NestedWeight {
    path: String,
    parent_path: Option<String>,
    rows: Box<dyn Weight>,
    mode: NestedScore,
}

impl NestedWeight {
    pub fn bind(binder: &mut Binder, query: &NestedQuery, boost: f32) -> Result<Self> {
        let rows = binder.bind(&query.query, boost)?;
        Ok(Self {
            path: query.path.clone(),
            parent_path: query.parent_path.clone(),
            rows,
            mode: query.score,
        })
    }

    fn parents(&self, reader: &SegmentReader) -> Result<BitSet> {
        let max_doc = reader.max_doc();
        let mut parents = BitSet::empty(max_doc);
        if let Some(path) = &self.parent_path {
            if let Some(rows) = rows_of(reader, path)? {
                rows.postings().union_into(&mut parents);
            }
        } else if let Some(nested) =
            reader.segment().nested_rows().map(|rows| rows.present()).transpose()?.flatten()
        {
            for base in (0..max_doc).step_by(WINDOW) {
                let mut documents = Mask::rows(base, max_doc, None);
                documents.and_not(&Mask(nested.window(base).map(u64::from_le_bytes)));
                *parents.window_mut(base) = documents.0;
            }
        }
        Ok(parents)
    }
}

impl Weight for NestedWeight {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(rows) = self.rows.scorer(reader)? else { return Ok(None) };
        let row_scores = Box::new([0.0; WINDOW]);
        Ok(Some(Box::new(NestedScorer {
            rows,
            row_scores,
            parents: self.parents(reader)?,
            mode: self.mode,
        })))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        let Some(score) = score_of(self, reader, doc)? else { return Ok(None) };
        let mut parts = Vec::new();
        for row in children(reader, &self.path, self.parent_path.as_deref(), doc)? {
            parts.extend(self.rows.explain(reader, row)?);
        }
        let how = match self.mode {
            NestedScore::Avg => "the average of",
            NestedScore::Max => "the best of",
            NestedScore::Min => "the least of",
            NestedScore::Sum => "the sum of",
            NestedScore::None => "no score for",
        };
        Ok(Some(Explanation::new(score, format!("{how} the matches in {}", self.path), parts)))
    }
}

struct NestedScorer<'a> {
    rows: BoxedScorer<'a>,
    row_scores: Box<Scores>,
    parents: BitSet,
    mode: NestedScore,
}

impl NestedScorer<'_> {
    /// The row after the last parent before `doc`.
    fn first_child(&self, doc: DocId) -> DocId {
        let words = self.parents.words();
        let mut at = doc as usize / 64;
        let mut word = words.get(at).map_or(0, |word| word & ((1 << (doc % 64)) - 1));
        while word == 0 && at > 0 {
            at -= 1;
            word = words[at];
        }
        at as DocId * 64 + (64 - word.leading_zeros())
    }

    /// Calls `visit`, in order, with the parent's offset and the score of each matching child of
    /// the parents in `wanted`. The children of the first parent may lie in earlier windows.
    fn for_each_child(
        &mut self,
        base: DocId,
        mut wanted: Mask,
        scored: bool,
        mut visit: impl FnMut(usize, f32),
    ) {
        wanted.and(&Mask(*self.parents.window(base)));
        let Some(first) = wanted.iter().next() else { return };
        let start = self.first_child(base + first as DocId);
        for window in (start - start % WINDOW as DocId..=base).step_by(WINDOW) {
            cancel::check();
            let mut rows = match window < base {
                true => Mask::range(start.saturating_sub(window) as usize..WINDOW),
                false => children_of(&wanted, self.parents.window(base)),
            };
            if scored {
                self.rows.score(window, &mut rows, &mut self.row_scores);
            } else {
                self.rows.matches(window, &mut rows);
            }
            rows.iter().for_each(|offset| {
                let parent =
                    self.parents.next(window + offset as DocId).expect("a wanted parent follows");
                visit((parent - base) as usize, self.row_scores[offset]);
            });
        }
    }
}

/// The rows of a window that lie between each `wanted` parent and the parent before it.
///
/// With the bits reversed those rows follow the parent, and adding 1 there carries through them.
fn children_of(wanted: &Mask, parents: &[u64; WINDOW_WORDS]) -> Mask {
    let (mut rows, mut carry) = (Mask::EMPTY, false);
    for at in (0..WINDOW_WORDS).rev() {
        let (starts, others) = (wanted.0[at].reverse_bits(), !parents[at].reverse_bits());
        let (sum, overflows) = others.overflowing_add((starts << 1 | u64::from(carry)) & others);
        rows.0[at] = (others & !sum).reverse_bits();
        carry = overflows || starts >> 63 == 1;
    }
    rows
}

impl Scorer for NestedScorer<'_> {
    fn next_candidate(&mut self, target: DocId) -> DocId {
        self.rows.next_candidate(self.first_child(target)).max(target)
    }

    fn cost(&self) -> u64 {
        self.rows.cost()
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn matches(&mut self, base: DocId, mask: &mut Mask) {
        let wanted = std::mem::replace(mask, Mask::EMPTY);
        self.for_each_child(base, wanted, false, |parent, _| mask.insert(parent));
    }

    fn score(&mut self, base: DocId, mask: &mut Mask, scores: &mut Scores) {
        let combine = match self.mode {
            NestedScore::Avg => Combine::Avg,
            NestedScore::Max => Combine::Max,
            NestedScore::Min => Combine::Min,
            NestedScore::Sum => Combine::Sum,
            NestedScore::None => {
                scores.fill(0.0);
                return self.matches(base, mask);
            }
        };
        let (wanted, mut so_far, mut count) = (std::mem::replace(mask, Mask::EMPTY), 0.0, 0.0);
        self.for_each_child(base, wanted, true, |parent, score| {
            let score = f64::from(score);
            (so_far, count) = if mask.contains(parent) {
                (combine.fold(so_far, score), count + 1.0)
            } else {
                (score, 1.0)
            };
            mask.insert(parent);
            scores[parent] = if combine == Combine::Avg { so_far / count } else { so_far } as f32;
        });
    }
}
