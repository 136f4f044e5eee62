//! Replaces a fuzzy word, a scored pattern or a prefix by the terms that the shard has for it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use fst::Automaton;
use shoal_base::Signature;
use shoal_index::{FieldReader, Prefilter, SegmentReader, ShardTerms, Verdict};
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

/// Calls `visit` with each term whose value `automaton` accepts, and with that value. The terms come
/// in several sorted lists, which may repeat them, and a break ends only the current list.
fn for_each_term<A: Automaton<State: Clone>>(
    name: &str,
    segments: &[Arc<SegmentReader>],
    (automaton, judge): (&A, impl Fn(&[u8]) -> Verdict),
    prefilter: Prefilter,
    mut visit: impl FnMut(&[u8], &[u8]) -> ControlFlow<()>,
) -> Result<()> {
    let shard = ShardTerms::open(segments, name)?;
    let maps: Vec<_> = segments.iter().filter_map(|reader| shard.map(reader.segment())).collect();
    if let Some(global) = &shard.global {
        global.intersect(judge, prefilter, |ordinal, term| {
            // The list may have terms of segments that this snapshot does not.
            let is_here = maps.iter().any(|map| map.binary_search(&ordinal).is_ok());
            if is_here { visit(term, term) } else { ControlFlow::Continue(()) }
        });
    }
    for reader in segments {
        let Some(field) = reader.segment().field(name) else { continue };
        if let Some(terms) = field.plain_terms()?.filter(|_| shard.map(reader.segment()).is_none())
        {
            shard.spend(terms.intersect(automaton, |term| Ok(visit(term.term(), term.term())))?);
        }
        if let Some(digests) = field.digests()? {
            digests.intersect(automaton, |entry, value| Ok(_ = visit(&entry.digest, value)))?;
        }
    }
    Ok(())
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
            let prefilter = Prefilter::Covers(automaton.required);
            for_each_term(
                &query.field,
                segments,
                (&**automaton, |term| automaton.judge(term)),
                prefilter,
                |term, _| {
                    if top.offer(term, 1.0) {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                },
            )?;
        }
        TermMatcher::Fuzzy(fuzzy) => {
            let automaton = fuzzy.automaton();
            let prefilter = Prefilter::Near(Signature::of(&fuzzy.word), fuzzy.edits);
            for_each_term(
                &query.field,
                segments,
                (&automaton, |term| automaton.judge(term)),
                prefilter,
                |term, value| {
                    if let Some(closeness) = automaton.closeness(value) {
                        top.offer(term, closeness);
                    }
                    ControlFlow::Continue(())
                },
            )?;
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
