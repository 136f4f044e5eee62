//! Replaces a fuzzy word, a scored pattern or a prefix by the terms that the shard has for it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use shoal_index::{FieldReader, SegmentReader};
use shoal_query::{
    Blend, BlendedQuery, ExpansionQuery, MAX_TERMS, Query, Rewrite, TermMatcher, TermQuery,
    TermSetQuery, too_many_terms,
};

use crate::Result;

fn fields<'a>(
    field: &'a str,
    segments: &'a [Arc<SegmentReader>],
) -> impl Iterator<Item = FieldReader<'a>> {
    segments.iter().filter_map(move |reader| reader.segment().field(field))
}

/// The closest terms seen so far, and of equally close ones the first in byte order.
struct TopTerms {
    limit: usize,
    /// Closeness is at least -1, so its bits sort like it once 2 is added.
    terms: BTreeSet<(Reverse<u64>, Vec<u8>)>,
}

impl TopTerms {
    fn new(limit: usize) -> Self {
        Self { limit, terms: BTreeSet::new() }
    }

    /// Returns whether the term is among the top ones.
    fn offer(&mut self, term: &[u8], closeness: f32) -> bool {
        let rank = Reverse((f64::from(closeness.max(-1.0)) + 2.0).to_bits());
        if self.terms.len() >= self.limit
            && self.terms.last().is_none_or(|last| (last.0, &last.1[..]) < (rank, term))
        {
            return false;
        }
        self.terms.insert((rank, term.to_vec()));
        if self.terms.len() > self.limit {
            self.terms.pop_last();
        }
        true
    }

    /// Each term with its closeness, as a boost.
    fn finish(self) -> impl ExactSizeIterator<Item = (Vec<u8>, f32)> {
        self.terms
            .into_iter()
            .map(|(rank, term)| (term, (f64::from_bits(rank.0) - 2.0).max(0.0) as f32))
    }
}

pub(crate) fn expand(query: &ExpansionQuery, segments: &[Arc<SegmentReader>]) -> Result<Query> {
    let mut top = TopTerms::new(match query.rewrite {
        Rewrite::Constant => usize::MAX,
        Rewrite::Scoring => MAX_TERMS + 1,
        Rewrite::Top(size) | Rewrite::TopBoost(size) | Rewrite::TopBlended(size) => {
            size.min(MAX_TERMS)
        }
    });
    match &query.terms {
        TermMatcher::Pattern { automaton, .. } => {
            for field in fields(&query.field, segments) {
                field.intersect(&**automaton, |term, _, _| {
                    Ok(if top.offer(term, 1.0) {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                })?;
            }
        }
        TermMatcher::Fuzzy(fuzzy) => {
            let automaton = fuzzy.automaton();
            for field in fields(&query.field, segments) {
                field.intersect(&automaton, |term, value, _| {
                    if let Some(closeness) = automaton.closeness(value) {
                        top.offer(term, closeness);
                    }
                    Ok(ControlFlow::Continue(()))
                })?;
            }
        }
    }
    let (field, similarity) = (&query.field, query.similarity);
    let terms = top
        .finish()
        .map(|(term, boost)| (TermQuery { field: field.clone(), term, similarity }, boost));
    Ok(match query.rewrite {
        Rewrite::Constant => Query::TermSet(TermSetQuery {
            field: field.clone(),
            terms: terms.map(|(query, _)| query.term).collect(),
        }),
        _ if terms.len() > MAX_TERMS => return Err(too_many_terms().into()),
        Rewrite::Scoring | Rewrite::Top(_) => {
            Query::any(terms.map(|(term, boost)| Query::Term(term).boosted(boost)).collect())
        }
        Rewrite::TopBoost(_) => {
            let constant = |(term, boost)| Query::constant_score(Query::Term(term)).boosted(boost);
            Query::any(terms.map(constant).collect())
        }
        Rewrite::TopBlended(_) => {
            Query::Blended(BlendedQuery { terms: terms.collect(), blend: Blend::Spellings })
        }
    })
}

/// The first `limit` terms that start with any of `prefixes`, which are served in turn.
pub(crate) fn complete(
    field: &str,
    prefixes: &[Vec<u8>],
    limit: usize,
    segments: &[Arc<SegmentReader>],
) -> Result<Vec<Vec<u8>>> {
    let mut terms = BTreeSet::new();
    for prefix in prefixes {
        let Some(room) = limit.min(MAX_TERMS).checked_sub(terms.len()) else { break };
        // As in Elasticsearch, a prefix that finds the list just full still adds one term.
        let mut top = TopTerms::new(room.max(1));
        for dictionary in fields(field, segments).filter_map(|field| field.terms()) {
            let mut cursor = dictionary.cursor();
            let mut on_term = cursor.seek(prefix)?;
            while on_term && cursor.term().starts_with(prefix) && top.offer(cursor.term(), 1.0) {
                on_term = cursor.advance()?;
            }
        }
        terms.extend(top.finish().map(|(term, _)| term));
    }
    Ok(terms.into_iter().collect())
}
