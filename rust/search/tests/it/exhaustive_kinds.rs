//! The special queries' scores for one document, straight from their definitions.

use shoal_query::function_score::{Combine, FunctionScore, Origin, Source};
use shoal_query::{Blend, BlendedQuery, MultiPhraseQuery, Query, Slot};

use crate::exhaustive::{Doc, Shard, term, word_of};

impl Shard {
    pub fn score_other_kinds(&self, query: &Query, doc: &Doc, boost: f32) -> Option<f32> {
        match query {
            Query::Synonym(query) => {
                let freq = query.terms.iter().map(|term| occurrences(doc, term)).sum();
                let commonest = query.terms.iter().map(|term| self.doc_freq(term)).max()?;
                self.formula(query.similarity, &[commonest], freq, doc, boost)
            }
            Query::Blended(query) => self.blended(query, doc, boost),
            Query::MultiPhrase(query) => self.multi_phrase(query, doc, boost),
            Query::FunctionScore(query) => self.function_score(query, doc, boost),
            Query::Cached(cached) => self.score(&cached.filter, doc, 1.0).map(|_| boost),
            _ => unreachable!("no test draws {query}"),
        }
    }

    pub fn doc_freq(&self, term: &[u8]) -> u32 {
        self.doc_freqs[usize::from(word_of(term))]
    }

    fn blended(&self, query: &BlendedQuery, doc: &Doc, boost: f32) -> Option<f32> {
        let mut ranks: Vec<u32> =
            query.terms.iter().map(|(term, _)| self.doc_freq(&term.term)).collect();
        ranks.sort_unstable_by(|a, b| b.cmp(a));
        ranks.dedup();
        let scores = query.terms.iter().filter_map(|(term, factor)| {
            let rank = ranks.iter().position(|&rank| rank == self.doc_freq(&term.term))? as u32;
            let biased = ranks[0] + if query.blend == Blend::Spellings { 0 } else { rank };
            let (doc_freq, freq) =
                (biased.min(self.with_words as u32), occurrences(doc, &term.term));
            self.formula(term.similarity, &[doc_freq], freq, doc, boost * factor).map(f64::from)
        });
        let (best, sum) = (scores.clone().reduce(f64::max)?, scores.sum::<f64>());
        Some(match query.blend {
            Blend::Spellings => sum,
            Blend::Fields { tie_breaker } => best + (sum - best) * f64::from(tie_breaker),
        } as f32)
    }

    fn multi_phrase(&self, query: &MultiPhraseQuery, doc: &Doc, boost: f32) -> Option<f32> {
        let freq = query.wordings.iter().map(|wording| phrase_freq(wording, query.slop, doc)).sum();
        let mut terms: Vec<_> =
            query.wordings.iter().flatten().flat_map(|slot| &slot.terms).collect();
        if query.wordings.len() > 1 {
            terms.sort_unstable();
            terms.dedup();
        }
        let doc_freqs: Vec<u32> =
            terms.iter().map(|term| self.doc_freq(term)).filter(|&count| count > 0).collect();
        self.formula(query.similarity, &doc_freqs, freq, doc, boost)
    }

    fn function_score(&self, query: &FunctionScore, doc: &Doc, boost: f32) -> Option<f32> {
        let score = self.score(&query.query, doc, boost)?;
        let applying = query
            .functions
            .iter()
            .filter(|function| self.score(&function.filter, doc, 1.0).is_some());
        let values: Vec<f64> = applying
            .clone()
            .map(|function| value(&function.source, doc) * f64::from(function.weight))
            .collect();
        let weights: f64 = applying.map(|function| f64::from(function.weight)).sum();
        let factor = match query.score_mode {
            _ if values.is_empty() => 1.0,
            Combine::Sum | Combine::Avg if weights == 0.0 => 1.0,
            Combine::Avg => combined(Combine::Sum, &values) / weights,
            mode => combined(mode, &values),
        };
        let both = [score.into(), factor.min(query.max_boost.into())];
        let score = if query.functions.is_empty() {
            score
        } else {
            combined(query.boost_mode, &both) as f32
        };
        query.min_score.is_none_or(|least| score >= least).then_some(score)
    }
}

fn occurrences(doc: &Doc, term: &[u8]) -> f32 {
    doc.words.iter().filter(|&&word| word == word_of(term)).count() as f32
}

fn combined(mode: Combine, values: &[f64]) -> f64 {
    let each = values.iter().copied();
    match mode {
        Combine::Multiply => each.product(),
        Combine::Sum => each.sum(),
        Combine::Avg => each.sum::<f64>() / values.len() as f64,
        Combine::Max => each.fold(f64::MIN, f64::max),
        Combine::Min => each.fold(f64::MAX, f64::min),
        Combine::First => values[0],
        Combine::Last => values[values.len() - 1],
    }
}

fn value(source: &Source, doc: &Doc) -> f64 {
    match source {
        Source::FieldValue { field, encoding, factor, modifier, missing } => {
            let least = doc.numbers(field).iter().min().map(|&code| encoding.to_f64(code));
            modifier.apply(least.or(*missing).unwrap() * f64::from(*factor))
        }
        Source::Decay { field, encoding, decay } if !doc.numbers(field).is_empty() => {
            let Origin::Number(origin) = decay.origin else { unreachable!("there are no points") };
            let beyond =
                |&code: &u64| ((encoding.to_f64(code) - origin).abs() - decay.offset).max(0.0);
            let distances: Vec<f64> = doc.numbers(field).iter().map(beyond).collect();
            decay.at(combined(decay.multi_value_mode, &distances))
        }
        _ => 1.0,
    }
}

/// For each slot, its words' positions less its own.
pub fn shifted_positions(wording: &[Slot], doc: &Doc) -> Vec<Vec<i64>> {
    let positions = |slot: &Slot| {
        let found = (0..).zip(&doc.words).filter(|(_, word)| slot.terms.contains(&term(**word)));
        found.map(|(at, _)| at - i64::from(slot.position)).collect()
    };
    wording.iter().map(positions).collect()
}

/// With slop, this holds only for slots that share no term.
fn phrase_freq(wording: &[Slot], slop: u32, doc: &Doc) -> f32 {
    let mut lists = shifted_positions(wording, doc);
    if slop == 0 {
        return lists[0].iter().filter(|at| lists.iter().all(|list| list.contains(at))).count()
            as f32;
    }
    let mut freq = 0.0;
    // Each round drops the hindmost word's occurrences up to the next word, and counts the last.
    while lists.iter().all(|list| !list.is_empty()) {
        let mut heads: Vec<(i64, usize)> = lists.iter().map(|list| list[0]).zip(0..).collect();
        heads.sort_unstable();
        let (hindmost, next, end) = (heads[0].1, heads[1].0, heads[heads.len() - 1].0);
        let closest = lists[hindmost].extract_if(.., |at| *at <= next).last().unwrap();
        if end - closest <= slop.into() {
            freq += 1.0 / (1 + end - closest) as f32;
        }
    }
    freq
}
