//! Rewrites a query into a smaller one with the same matches and scores.
//!
//! Scores are rounded to `f32` at each level of the tree, so flattening and merging clauses can
//! change a last digit. These are the rules by which Lucene does so.

use crate::{BoolQuery, NestedScore, Query, Role};

/// Up to this many clauses are compared pair by pair, without being hashed first.
const FEW: usize = 16;

impl Query {
    /// Simplifies in place. Without `scoring`, only the matches are preserved.
    pub fn simplify(&mut self, scoring: bool) {
        let scoring_below = match self {
            Self::Term(_) => return,
            Self::FunctionScore(scored) => scoring || scored.min_score.is_some(),
            Self::Nested(nested) => scoring && nested.score != NestedScore::None,
            _ => scoring,
        };
        self.for_each_clause_mut(|clause, role| {
            clause.simplify(scoring_below && role == Role::Scoring)
        });
        if let Some(simpler) = self.simpler(scoring, scoring_below) {
            *self = simpler;
        }
    }

    /// The replacement for a query whose clauses are simple already.
    fn simpler(&mut self, scoring: bool, scoring_below: bool) -> Option<Query> {
        match self {
            Self::Bool(bool) => bool.simpler(scoring),
            Self::DisMax { clauses, tie_breaker } => {
                clauses.retain(|clause| !matches!(clause, Self::None));
                (clauses.len() <= 1 || *tie_breaker == 1.0 || !scoring).then(|| {
                    let mut any =
                        BoolQuery { should: std::mem::take(clauses), ..BoolQuery::default() };
                    any.simpler(scoring).unwrap_or(Self::Bool(any))
                })
            }
            Self::ConstantScore(inner) => (!scoring || inner.scores_one()).then(|| inner.take()),
            Self::Boost(inner, boost) => match &mut **inner {
                Self::Boost(innermost, more) => {
                    Some(innermost.take().boosted((*boost * *more).min(f32::MAX)))
                }
                inner => (!scoring || *boost == 1.0 || *inner == Self::None).then(|| inner.take()),
            },
            Self::FunctionScore(scored) => {
                (!scoring_below || scored.query == Self::None).then(|| scored.query.take())
            }
            Self::Nested(nested) => {
                if !scoring {
                    nested.score = NestedScore::None;
                }
                (nested.query == Self::None).then_some(Self::None)
            }
            _ => None,
        }
    }

    fn scores_one(&self) -> bool {
        matches!(
            self,
            Self::All
                | Self::None
                | Self::TermSet { .. }
                | Self::TermRange { .. }
                | Self::NumberRange { .. }
                | Self::NumberSet { .. }
                | Self::Exists { .. }
                | Self::Ids(_)
                | Self::ConstantScore(_)
                | Self::Pattern(_)
                | Self::Geo { .. }
                | Self::Expression(_)
        )
    }

    fn without_boost(&self) -> (&Query, f64) {
        match self {
            Self::Boost(inner, boost) => (inner, f64::from(*boost)),
            _ => (self, 1.0),
        }
    }
}

impl BoolQuery {
    fn has_required(&self) -> bool {
        !(self.must.is_empty() && self.filter.is_empty())
    }

    fn is_disjunction(&self) -> bool {
        !self.has_required() && self.must_not.is_empty() && self.minimum_should_match <= 1
    }

    fn simpler(&mut self, scoring: bool) -> Option<Query> {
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
    let hashed = if clauses.len() > FEW { &clauses[..] } else { &[] };
    let mut hashes: Vec<u64> =
        hashed.iter().map(|clause| clause.without_boost().0.fingerprint().hash).collect();
    let mut later = 1;
    while later < clauses.len() {
        let (query, boost) = clauses[later].without_boost();
        let same = |&i: &usize| {
            hashes.get(i) == hashes.get(later) && clauses[i].without_boost().0 == query
        };
        let Some(first) = (0..later).find(same) else {
            later += 1;
            continue;
        };
        if scoring {
            let sum = (boost + clauses[first].without_boost().1) as f32;
            clauses[first] = query.clone().boosted(sum.min(f32::MAX));
        }
        clauses.remove(later);
        if !hashes.is_empty() {
            hashes.remove(later);
        }
    }
}
