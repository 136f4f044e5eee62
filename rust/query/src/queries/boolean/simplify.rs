//! Rewrites a `bool` into a smaller one with the same matches and scores.
//!
//! Scores are rounded to `f32` at each level of the tree, so flattening and merging clauses can
//! change a last digit. These are the rules by which Lucene does so.

use foldhash::HashMap;
use shoal_base::cancel;

use crate::{BoolQuery, Query};

/// Up to this many clauses are compared pair by pair, without being hashed first.
const FEW: usize = 16;

impl BoolQuery {
    fn has_required(&self) -> bool {
        !(self.must.is_empty() && self.filter.is_empty())
    }

    fn is_disjunction(&self) -> bool {
        !self.has_required() && self.must_not.is_empty() && self.minimum_should_match <= 1
    }

    /// The replacement for this query, if it has one. Its clauses must be simplified already.
    pub(crate) fn simpler(&mut self, scoring: bool) -> Option<Query> {
        self.should.retain(|clause| !matches!(clause, Query::None));
        self.must_not.retain(|clause| !matches!(clause, Query::None));
        let needed = self.minimum_should_match.max(usize::from(!self.has_required()));
        if needed > self.should.len()
            || self.must.iter().chain(&self.filter).any(|clause| matches!(clause, Query::None))
            || self.must_not.iter().any(|clause| matches!(clause, Query::All))
        {
            return Some(Query::None);
        }
        if needed == self.should.len() {
            self.must.append(&mut self.should);
            self.minimum_should_match = 0;
        } else if needed == 0 && !scoring {
            self.should.clear();
        } else if needed <= 1 {
            self.flatten_optional();
            merge_duplicates(&mut self.should, scoring);
        }
        if !scoring {
            self.filter.append(&mut self.must);
        }
        self.flatten_required();
        merge_duplicates(&mut self.must, true);
        if !self.must.is_empty() || self.filter.iter().any(|clause| *clause != Query::All) {
            self.filter.retain(|clause| *clause != Query::All);
        }
        if !(self.should.is_empty() && self.must_not.is_empty()) {
            let alone = self.should.len() == 1 && self.is_disjunction();
            return alone.then(|| self.should.remove(0));
        }
        match (&mut self.must[..], &mut self.filter[..]) {
            ([only], []) => Some(only.take()),
            ([], [only]) if !scoring => Some(only.take()),
            _ => None,
        }
    }

    /// `a OR (b OR c)` is `a OR b OR c`.
    fn flatten_optional(&mut self) {
        let inlined =
            |clause: &Query| matches!(clause, Query::Bool(inner) if inner.is_disjunction());
        if self.should.iter().any(inlined) {
            for clause in std::mem::take(&mut self.should) {
                match clause {
                    Query::Bool(inner) if inner.is_disjunction() => {
                        self.should.extend(inner.should)
                    }
                    other => self.should.push(other),
                }
            }
        }
    }

    /// `a AND (b AND NOT c)` is `a AND b AND NOT c`.
    fn flatten_required(&mut self) {
        let inlined =
            |clause: &mut Query| matches!(clause, Query::Bool(inner) if inner.should.is_empty());
        let scoring: Vec<Query> = self.must.extract_if(.., inlined).collect();
        let filtering: Vec<Query> = self.filter.extract_if(.., inlined).collect();
        // The clauses of a simplified filter are all filters themselves.
        for clause in scoring.into_iter().chain(filtering) {
            if let Query::Bool(inner) = clause {
                self.must.extend(inner.must);
                self.filter.extend(inner.filter);
                self.must_not.extend(inner.must_not);
            }
        }
    }
}

/// Replaces equal clauses by one, with the sum of their boosts.
fn merge_duplicates(clauses: &mut Vec<Query>, scoring: bool) {
    let is_hashed = clauses.len() > FEW;
    // The distinct clauses are moved to the front, and their places listed by their hashes.
    let (mut places, mut kept) = (HashMap::<u64, Vec<usize>>::default(), 0);
    for later in 0..clauses.len() {
        cancel::check();
        let (query, boost) = clauses[later].without_boost();
        let same = |&at: &usize| clauses[at].without_boost().0 == query;
        let alike = is_hashed.then(|| places.entry(query.fingerprint().hash).or_default());
        match alike
            .as_ref()
            .map_or_else(|| (0..kept).find(same), |at| at.iter().copied().find(same))
        {
            Some(first) if scoring => {
                let sum = (boost + clauses[first].without_boost().1) as f32;
                clauses[first] = query.clone().boosted(sum.min(f32::MAX));
            }
            Some(_) => {}
            None => {
                alike.into_iter().for_each(|at| at.push(kept));
                clauses.swap(kept, later);
                kept += 1;
            }
        }
    }
    clauses.truncate(kept);
}
