//! Terms that are scored as if they were about equally common.

use std::cmp::Reverse;

use shoal_query::{Blend, BlendedQuery};

use super::TermWeight;
use crate::queries::boolean::BoolWeight;
use crate::queries::dis_max::DisMaxWeight;
use crate::{Binder, Result, Weight};

pub(crate) fn bind(
    binder: &mut Binder,
    query: &BlendedQuery,
    boost: f32,
) -> Result<Box<dyn Weight>> {
    let mut found = Vec::with_capacity(query.terms.len());
    for (term, factor) in &query.terms {
        let state = binder.term(&term.field, &term.term)?;
        // The field's statistics are recorded even where the term is absent, since another shard
        // may have it.
        let stats = binder.field_stats(&term.field);
        if state.doc_freq > 0 {
            found.push((term, factor, state, stats));
        }
    }
    found.sort_by_key(|(_, _, state, _)| Reverse(state.doc_freq));
    let commonest = found.first().map_or(0, |(_, _, state, _)| state.doc_freq);
    // No blended term can be in more rows than the smallest of the fields has words.
    let ceiling = found.iter().map(|(.., stats)| stats.total_term_freq).min().unwrap_or(0);

    let (mut biased, mut previous) = (commonest.min(ceiling), commonest);
    let mut clauses: Vec<Box<dyn Weight>> = Vec::with_capacity(found.len());
    for (term, factor, state, stats) in found {
        biased += u64::from(state.doc_freq < previous);
        previous = state.doc_freq;
        let doc_freq = match query.blend {
            Blend::Spellings => commonest,
            Blend::Fields { .. } => biased.min(ceiling).min(stats.doc_count),
        };
        let scoring = binder.scoring(&term.field, term.similarity, &[doc_freq], boost * factor);
        clauses.push(Box::new(TermWeight { term: term.term.clone(), state, scoring }));
    }
    Ok(match query.blend {
        Blend::Fields { tie_breaker } => Box::new(DisMaxWeight { clauses, tie_breaker }),
        Blend::Spellings => Box::new(BoolWeight {
            must: Vec::new(),
            should: clauses,
            filter: Vec::new(),
            must_not: Vec::new(),
            minimum_should_match: 1,
        }),
    })
}
