//! Any of several clauses that are not all terms: MAXSCORE, a clause at a time, over windows.
//!
//! The passes are those of [`super::max_score`]. The first, over the rarest clause, sets a threshold
//! close to the final one, where a single sweep of the windows would start from none.

use shoal_index::{DocId, WINDOW};

use super::{Accept, TopK};
use crate::scorer::BoxedScorer;
use crate::window::next_window;
use crate::{Mask, Result, Scores, Weight};

/// Each pass asks all later clauses, so the cost is quadratic; longer queries go by windows.
pub(super) const MAX_CLAUSES: usize = 48;

struct Clause<'a> {
    scorer: BoxedScorer<'a>,
    max: f64,
    /// The most that the clauses after it can add.
    slack: f64,
}

/// A query's clauses in one segment, strongest first.
pub(super) struct AnyClause<'a> {
    clauses: Vec<Clause<'a>>,
    accept: Accept<'a>,
}

pub(super) fn collect(segments: &mut [AnyClause], top: &mut TopK) {
    let Some(passes) = segments.iter().map(|segment| segment.clauses.len()).max() else { return };
    let (mut scores, mut sums) = ([0.0; WINDOW], [0.0; WINDOW]);
    for pass in 0..passes {
        segments.iter_mut().for_each(|segment| segment.run(pass, top, &mut scores, &mut sums));
    }
}

impl<'a> AnyClause<'a> {
    pub fn new(weights: &'a [Box<dyn Weight>], accept: Accept<'a>) -> Result<Self> {
        let mut clauses = Vec::with_capacity(weights.len());
        for weight in weights {
            if let Some(scorer) = weight.scorer(accept.reader)? {
                clauses.push(Clause { max: scorer.max_score().into(), scorer, slack: 0.0 });
            }
        }
        clauses.sort_by(|a, b| b.max.total_cmp(&a.max));
        let mut slack = 0.0;
        for clause in clauses.iter_mut().rev() {
            clause.slack = slack;
            slack += clause.max;
        }
        Ok(Self { clauses, accept })
    }

    /// Offers the documents whose strongest clause is number `pass`.
    fn run(&mut self, pass: usize, top: &mut TopK, scores: &mut Scores, sums: &mut [f64; WINDOW]) {
        let Some((stronger, [lead, weaker @ ..])) = self.clauses.split_at_mut_checked(pass) else {
            return;
        };
        let (reader, mut from) = (self.accept.reader, 0);
        while lead.max + lead.slack > top.floor().into()
            && let Some(base) = next_window(&mut *lead.scorer, from, reader.max_doc())
        {
            from = base + WINDOW as DocId;
            let floor = f64::from(top.floor());
            let mut mask = Mask::rows(base, reader.max_doc(), reader.searchable());
            keep_promising(lead, weaker, base, &mut mask, floor);
            if mask.is_empty() {
                continue;
            }
            lead.scorer.score(base, &mut mask, scores);
            mask.retain(|offset| {
                sums[offset] = scores[offset].into();
                sums[offset] + lead.slack > floor
            });
            for clause in weaker.iter_mut() {
                if mask.is_empty() {
                    break;
                }
                let mut found = mask.clone();
                clause.scorer.score(base, &mut found, scores);
                mask.retain(|offset| {
                    sums[offset] +=
                        if found.contains(offset) { scores[offset].into() } else { 0.0 };
                    sums[offset] + clause.slack > floor
                });
            }
            // A document that has a stronger clause was scored in full in that clause's pass.
            for clause in stronger.iter_mut() {
                if !mask.is_empty() {
                    let mut found = mask.clone();
                    clause.scorer.matches(base, &mut found);
                    mask.and_not(&found);
                }
            }
            mask.iter().for_each(|offset| {
                self.accept.offer(top, sums[offset] as f32, base + offset as DocId)
            });
        }
    }
}

/// Removes, without scoring, the rows that `lead` and the clauses they match cannot lift above `floor`.
fn keep_promising(
    lead: &mut Clause,
    weaker: &mut [Clause],
    base: DocId,
    mask: &mut Mask,
    floor: f64,
) {
    if floor > lead.slack {
        lead.scorer.prune(base, mask, floor - lead.slack);
    }
    // To reach the floor, a row must match one of the first `needed` clauses: the rest together add
    // too little.
    let needed =
        weaker.iter().take_while(|clause| lead.max + clause.max + clause.slack > floor).count();
    let needed = &mut weaker[..needed];
    if lead.max <= floor
        && !mask.is_empty()
        && needed.iter().all(|clause| !clause.scorer.is_costly())
    {
        let mut found = Mask::EMPTY;
        needed.iter_mut().for_each(|clause| clause.scorer.add_matches(base, mask, &mut found));
        mask.and(&found);
    }
}
