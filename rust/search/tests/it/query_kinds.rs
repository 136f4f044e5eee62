//! Synonyms, blends, loose phrases, functions and cached filters give the exhaustive answer.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use shoal_mapping::{Encoding, Similarity};
use shoal_query::function_score::{
    Combine, Curve, Decay, Function, FunctionScore, Modifier, Origin, Source,
};
use shoal_query::{
    Blend, BlendedQuery, CachedQuery, MultiPhraseQuery, Query, Slot, SynonymQuery, TermQuery,
};
use shoal_search::{Binder, top_k};

use crate::exhaustive::{Shard, term, word};
use crate::exhaustive_kinds::shifted_positions;
use crate::pruning::{Queries, check_many};

impl Queries<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn distinct_terms(&mut self, count: usize) -> Vec<Vec<u8>> {
        let mut terms = BTreeSet::new();
        while terms.len() < count {
            terms.insert(term(word(&mut self.rng)));
        }
        terms.into_iter().collect()
    }

    fn synonyms(&mut self) -> Query {
        let terms = self.distinct_terms(3);
        Query::Synonym(SynonymQuery { field: "text".into(), terms, similarity: self.similarity })
    }

    fn blended(&mut self) -> Query {
        let similarity = self.similarity;
        let terms = self.distinct_terms(4).into_iter();
        let terms = terms
            .map(|term| {
                (TermQuery { field: "text".into(), term, similarity }, self.pick(&[1.0, 0.5]))
            })
            .collect();
        let blend = self.pick(&[Blend::Spellings, Blend::Fields { tie_breaker: 0.25 }]);
        Query::Blended(BlendedQuery { terms, blend })
    }

    /// Of common words, so that it matches, and with none twice.
    fn wording(&mut self) -> Vec<Slot> {
        let mut words: Vec<u16> = (0..7).collect();
        self.rng.shuffle(&mut words);
        let mut position = 0;
        let slots = (0..self.rng.usize(2..4)).map(|_| {
            let terms = words.drain(..self.rng.usize(1..3)).map(term).collect();
            let next = position + self.pick(&[1, 1, 2]);
            Slot { position: std::mem::replace(&mut position, next), terms, attached: false }
        });
        slots.collect()
    }

    fn multi_phrase(&mut self) -> Query {
        let wordings = (0..self.pick(&[1, 1, 2])).map(|_| self.wording()).collect();
        phrase(wordings, self.pick(&[0, 1, 4, 30]), self.similarity)
    }

    fn function(&mut self) -> Function {
        let (field, encoding) = (self.pick(&["one", "some", "many"]).into(), Encoding::Signed);
        let source = match self.rng.u8(..3) {
            0 => Source::One,
            1 => Source::FieldValue {
                field,
                encoding,
                factor: 0.5,
                modifier: self.pick(&[Modifier::None, Modifier::Sqrt, Modifier::Log(2.0)]),
                missing: Some(3.0),
            },
            _ => {
                let curve = self.pick(&[Curve::Gauss, Curve::Exp, Curve::Linear]);
                let multi_value_mode =
                    self.pick(&[Combine::Min, Combine::Max, Combine::Avg, Combine::Sum]);
                let origin = Origin::Number(400.0);
                let decay = Decay {
                    curve,
                    origin,
                    offset: 20.0,
                    scale: 300.0,
                    decay: 0.4,
                    multi_value_mode,
                };
                Source::Decay { field, encoding, decay }
            }
        };
        let filter = if self.rng.bool() { Query::All } else { self.filter() };
        Function { filter, weight: self.pick(&[0.0, 0.5, 1.0, 3.0]), source }
    }

    fn function_score(&mut self) -> Query {
        use Combine::*;
        Query::FunctionScore(Box::new(FunctionScore {
            query: self.tree(1),
            functions: (0..self.rng.usize(..4)).map(|_| self.function()).collect(),
            score_mode: self.pick(&[Multiply, Sum, Avg, Max, Min, First]),
            boost_mode: self.pick(&[Multiply, Multiply, Sum, Avg, Max, Min, Last]),
            max_boost: self.pick(&[f32::MAX, f32::MAX, 2.0]),
            min_score: self.pick(&[None, None, Some(1.5)]),
            failure: Default::default(),
        }))
    }

    /// Alone, or where other clauses decide which rows it is asked about.
    fn in_company(&mut self, query: Query) -> Query {
        match self.rng.u8(..5) {
            0 => Query::any(vec![query, self.term()]),
            1 => Query::all(vec![query, self.term()]),
            2 => self.term().filtered(query),
            _ => query.boosted(self.pick(&[1.0, 2.0])),
        }
    }
}

fn phrase(wordings: Vec<Vec<Slot>>, slop: u32, similarity: Similarity) -> Query {
    let field = "text".into();
    Query::MultiPhrase(Box::new(MultiPhraseQuery {
        field,
        wordings,
        per_opening: 1,
        slop,
        max_expansions: None,
        similarity,
    }))
}

fn check_each(rounds: usize, draw: impl Fn(&mut Queries) -> Query) {
    check_many(rounds, |queries| {
        let query = draw(queries);
        queries.in_company(query)
    });
}

#[test]
fn synonyms_and_blended_terms() {
    check_each(
        20,
        |queries| if queries.rng.bool() { queries.synonyms() } else { queries.blended() },
    );
}

#[test]
fn phrases_with_slop_and_choices() {
    check_each(6, |queries| queries.multi_phrase());
}

#[test]
fn functions() {
    check_each(40, |queries| queries.function_score());
}

#[test]
fn cached_filters_when_filled_and_when_reused() {
    check_each(8, |queries| Query::Cached(CachedQuery { filter: Arc::new(queries.filter()) }));
}

/// Whether the slots can take distinct positions that, shifted, lie within `slop`.
fn can_place(lists: &[Vec<i64>], placed: &mut Vec<i64>, slop: i64) -> bool {
    let Some(list) = lists.get(placed.len()) else { return true };
    list.iter().any(|&shifted| {
        let position = shifted + placed.len() as i64;
        let fits = (0..)
            .zip(&*placed)
            .all(|(slot, other)| other + slot != position && (other - shifted).abs() <= slop);
        placed.push(shifted);
        let found = fits && can_place(lists, placed, slop);
        placed.pop();
        found
    })
}

#[test]
fn a_word_that_a_loose_phrase_repeats_needs_as_many_occurrences() {
    let mut rng = Rng::with_seed(3);
    let shard = Shard::random(&mut rng, &[400], 0.0);
    for _ in 0..60 {
        let slot = |position| Slot { position, terms: vec![term(rng.u16(..3))], attached: false };
        let (wording, slop): (Vec<Slot>, _) = ((0..3).map(slot).collect(), rng.u32(1..6));
        let matches =
            |doc| can_place(&shifted_positions(&wording, doc), &mut Vec::new(), slop.into());
        let expected = (0..).zip(&shard.docs).filter(|(_, doc)| matches(doc)).map(|(row, _)| row);
        let query = phrase(vec![wording.clone()], slop, Similarity::Boolean);
        let weight = Binder::new(&shard.segments).bind(&query, 1.0).unwrap();
        let found = top_k(&*weight, &shard.segments, 400).unwrap();
        assert!(found.iter().map(|hit| hit.doc).eq(expected), "{query}");
    }
}
