//! Any of several clauses that are not all terms: MAXSCORE, a list of rows at a time.
//!
//! The passes are those of [`super::max_score`], but a Chinese word has several lists, each with a
//! pass of its own. A pass scores, in full, the rows of its list that no earlier list has.

use shoal_base::cancel;
use shoal_index::BLOCK;

use super::candidates::Candidates;
use super::clause::{Batch, Clause};
use super::{Accept, TopK};
use crate::queries::term::Occurrences;
use crate::{Result, Weight};

/// Each pass asks all later clauses, so the cost is quadratic; longer queries go by windows.
pub(super) const MAX_CLAUSES: usize = 48;

/// A query's clauses in one segment, strongest first.
pub(super) struct AnyClause<'a> {
    clauses: Vec<Clause<'a>>,
    /// The clause and the list of each pass.
    passes: Vec<(usize, usize)>,
    accept: Accept<'a>,
}

pub(super) fn collect(segments: &mut [AnyClause], top: &mut TopK) {
    for pass in 0..segments.iter().map(|segment| segment.passes.len()).max().unwrap_or(0) {
        for segment in segments.iter_mut() {
            if let Some(&(clause, list)) = segment.passes.get(pass) {
                segment.run(clause, list, top);
                segment.clauses[clause].close(list);
            }
        }
    }
}

impl<'a> AnyClause<'a> {
    pub fn new(weights: impl Iterator<Item = &'a dyn Weight>, accept: Accept<'a>) -> Result<Self> {
        let clauses = weights.filter_map(|weight| Clause::new(weight, accept.reader).transpose());
        let mut clauses = clauses.collect::<Result<Vec<_>>>()?;
        clauses.sort_by(|a, b| b.max.total_cmp(&a.max));
        // A clause's short lists of parts come first: once they are closed, the impacts of the whole
        // word bound its blocks. Overlaps score next to nothing, so those of all clauses come last.
        let mut order = Vec::new();
        for (at, clause) in clauses.iter().enumerate() {
            order.extend(clause.occurrences().enumerate().map(|(list, held)| {
                (held == Occurrences::Overlap, at, held == Occurrences::Whole, list)
            }));
        }
        order.sort_unstable();
        let passes = order.into_iter().map(|(_, clause, _, list)| (clause, list)).collect();
        Ok(Self { clauses, passes, accept })
    }

    fn run(&mut self, lead: usize, list: usize, top: &mut TopK) {
        let Self { clauses, accept, .. } = self;
        let is_other = |&at: &usize| at != lead && clauses[at].has_open_lists();
        let mut others: Vec<_> = (0..clauses.len()).filter(is_other).collect();
        others.sort_by(|&a, &b| clauses[a].max.total_cmp(&clauses[b].max));
        // The steps, last first: each has a clause, and the most that those after it can add. The
        // lead is scored last, since its rows come with close bounds.
        let (mut steps, mut slack) = (vec![(lead, 0.0)], 0.0);
        for at in others {
            steps.push((at, slack));
            slack += clauses[at].max;
        }
        let mut batch = Batch { count: 0, docs: [0; BLOCK], bounds: [0.0; BLOCK] };
        let (mut candidates, mut next) = (Candidates::new(), 0);
        // Testing the rows costs less after they are scored, but a row that is left out must not
        // fail the search.
        let can_fail = clauses.iter().any(Clause::can_fail);
        loop {
            cancel::check();
            let floor = f64::from(top.floor());
            if clauses[lead].max + slack <= floor
                || !clauses[lead].next_batch(list, &mut next, floor - slack, accept, &mut batch)
            {
                return;
            }
            let rows = batch.docs[..batch.count].iter().zip(batch.bounds);
            let rows = rows.filter(|&(&doc, _)| !can_fail || accept.passes(doc));
            candidates.start(rows.map(|(&doc, bound)| (doc, 0.0, bound.into())));
            for &(at, slack) in steps.iter().rev() {
                if !candidates.is_empty() {
                    candidates.add_each(&clauses[at].score_each(candidates.docs()), floor - slack);
                }
            }
            for (doc, score) in candidates.hits() {
                if accept.wants(top, score, doc)
                    && !clauses.iter_mut().any(|clause| clause.is_in_closed_list(doc))
                {
                    top.offer(score, accept.base + doc);
                }
            }
        }
    }
}
