//! Every way of running a query gives the exhaustive answer, to the last bit.

use std::collections::BTreeSet;
use std::ops::{Bound, ControlFlow};

use fastrand::Rng;
use shoal_mapping::{Encoding, Similarity, encode_i64};
use shoal_query::{
    BoolQuery, BoostQuery, ExistsQuery, IdsQuery, NumberRangeQuery, NumberSetQuery, PhraseQuery,
    Query, TermQuery, TermRangeQuery, TermSetQuery,
};
use shoal_search::{
    Binder, ScoredDoc, Statistics, count, count_past, for_each_window, top_k, top_k_after,
    top_k_with_count,
};

use crate::exhaustive::{Shard, term, word};

pub struct Queries<'a> {
    pub rng: Rng,
    pub shard: &'a Shard,
    pub similarity: Similarity,
}

impl Queries<'_> {
    pub fn several(
        &mut self,
        count: std::ops::Range<usize>,
        one: impl Fn(&mut Self) -> Query,
    ) -> Vec<Query> {
        (0..self.rng.usize(count)).map(|_| one(self)).collect()
    }

    pub fn term(&mut self) -> Query {
        let (term, similarity) = (term(word(&mut self.rng)), self.similarity);
        let query = Query::Term(TermQuery { field: "text".into(), term, similarity });
        let boost = [0.0, 0.3, 7.0].get(self.rng.usize(..12));
        boost.map_or(query.clone(), |&boost| {
            Query::Boost(BoostQuery { query: Box::new(query), boost })
        })
    }

    fn phrase(&mut self) -> Query {
        let length = self.rng.usize(2..4);
        let from = self.shard.docs.iter().cycle().skip(self.rng.usize(..500));
        let words = from.map(|doc| &doc.words).find(|words| words.len() >= length).unwrap();
        let terms = (0..).zip(words[..length].iter().map(|&word| term(word))).collect();
        Query::Phrase(PhraseQuery { field: "text".into(), terms, similarity: self.similarity })
    }

    pub fn filter(&mut self) -> Query {
        let rng = &mut self.rng;
        let (field, size) =
            (["one", "some", "many"][rng.usize(..3)].into(), [1, 5, 40, 600][rng.usize(..4)]);
        match rng.u8(..9) {
            0 => [Query::All, Query::None, Query::Exists(ExistsQuery { field })][rng.usize(..3)]
                .clone(),
            1 => Query::Ids(IdsQuery {
                ids: (0..3).map(|_| format!("{}-{}", rng.u8(..2), rng.u8(..))).collect(),
            }),
            2 => {
                let terms = (0..size.min(12)).map(|_| term(word(rng))).collect();
                Query::TermSet(TermSetQuery { field: "text".into(), terms })
            }
            3 => {
                let first = word(rng);
                let (lower, upper) =
                    (Bound::Excluded(term(first)), Bound::Included(term(first + 9)));
                Query::TermRange(TermRangeQuery { field: "text".into(), lower, upper })
            }
            4 => {
                let values: BTreeSet<_> = (0..size).map(|_| encode_i64(rng.i64(0..1000))).collect();
                Query::NumberSet(NumberSetQuery {
                    field,
                    encoding: Encoding::Signed,
                    values: values.into_iter().collect(),
                })
            }
            5 => self.term(),
            _ => {
                let min = encode_i64(rng.i64(0..900));
                Query::NumberRange(NumberRangeQuery {
                    field,
                    encoding: Encoding::Signed,
                    min,
                    max: min + size - 1,
                })
            }
        }
    }

    /// A query of one of the shapes that have their own algorithm.
    fn specialised(&mut self) -> Query {
        let of_terms =
            |must, should| Query::Bool(BoolQuery { must, should, ..BoolQuery::default() });
        let query = match self.rng.u8(..5) {
            0 => self.term(),
            1 => self.phrase(),
            2 => of_terms(self.several(2..4, Self::term), Vec::new()),
            _ => of_terms(Vec::new(), self.several(2..12, Self::term)),
        };
        if self.rng.u8(..3) > 0 {
            return query;
        }
        let (filter, must_not) =
            (self.several(0..2, Self::filter), self.several(0..2, Self::filter));
        Query::Bool(BoolQuery { must: vec![query], filter, must_not, ..BoolQuery::default() })
    }

    pub fn tree(&mut self, depth: u8) -> Query {
        let child = |queries: &mut Self| queries.tree(depth - 1);
        match self.rng.u8(if depth == 2 { 5..10 } else { 0..5 + 5 * depth }) {
            0..=2 => self.term(),
            3 => self.phrase(),
            4 => self.filter(),
            5 => Query::dis_max(self.several(1..4, child), [0.0, 0.25, 1.0][self.rng.usize(..3)]),
            6 if depth < 2 => Query::constant_score(child(self)),
            _ => {
                let sparse = self.rng.usize(1..3);
                Query::Bool(BoolQuery {
                    must: self.several(0..sparse + 1, child),
                    should: self.several(0..5, child),
                    filter: self.several(0..sparse, child),
                    must_not: self.several(0..sparse, child),
                    minimum_should_match: self.rng.usize(..6).saturating_sub(3),
                })
            }
        }
    }
}

fn check(shard: &Shard, query: &Query) {
    let (expected, segments) = (shard.search(query), &shard.segments[..]);
    let weight = &*Binder::new(segments).bind(query, 1.0).unwrap();
    assert_eq!(count(weight, segments).unwrap(), expected.len() as u64, "{query:?}");
    for k in [1, 10, 200] {
        let (counted, all) =
            (count_past(k as u64, weight, segments).unwrap(), expected.len() as u64);
        assert!(counted == all || (k as u64) < counted.min(all), "{counted} past {k} of {query:?}");
        let page =
            |start: usize| &expected[start.min(expected.len())..expected.len().min(start + k)];
        assert_eq!(top_k(weight, segments, k).unwrap(), page(0), "top {k} of {query:?}");
        if let Some((hits, total)) = top_k_with_count(weight, segments, k).unwrap() {
            assert_eq!((&hits[..], total), (page(0), all), "{query:?}");
        }
        if let Some(&last) = expected.get(k - 1) {
            assert_eq!(top_k_after(weight, segments, k, Some(last)).unwrap(), page(k), "{query:?}");
        }
    }
    let mut all = Vec::new();
    for (segment, reader) in (0..).zip(segments) {
        let scanned = for_each_window(weight, reader, true, |base, mask, scores| {
            let hit = |at: usize| ScoredDoc { score: scores[at], segment, doc: base + at as u32 };
            all.extend(mask.iter().map(hit));
            ControlFlow::Continue(())
        });
        scanned.unwrap();
    }
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    assert!(all == expected, "{query:?}");
    if let Some(hit) = expected.last() {
        let explanation = weight.explain(&segments[hit.segment as usize], hit.doc).unwrap();
        assert_eq!(explanation.map(|explanation| explanation.value), Some(hit.score), "{query:?}");
    }
}

pub fn check_many(rounds: usize, draw: impl Fn(&mut Queries) -> Query) {
    let shards: [(&[u32], f32); 3] =
        [(&[13_000], 0.0), (&[4096, 1, 130, 2500], 0.2), (&[300], 0.5)];
    for (seed, (sizes, deleted_share)) in (0..).zip(shards) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let shard = &Shard::random(&mut rng, sizes, deleted_share);
        let mut queries = Queries { rng, shard, similarity: Similarity::default() };
        for _ in 0..rounds {
            let others =
                [Similarity::Bm25 { k1: 3.0, b: 0.1 }, Similarity::Boolean, Similarity::Classic];
            queries.similarity = others.get(queries.rng.usize(..9)).copied().unwrap_or_default();
            check(shard, &draw(&mut queries));
        }
    }
}

#[test]
fn terms_phrases_conjunctions_and_disjunctions() {
    check_many(120, |queries| queries.specialised());
}

#[test]
fn trees_of_queries() {
    check_many(80, |queries| queries.tree(2));
}

#[test]
fn summed_statistics_score_as_one_shard_does() {
    let shard = &Shard::random(&mut Rng::with_seed(5), &[400, 900], 0.1);
    let mut queries = Queries { rng: Rng::with_seed(5), shard, similarity: Similarity::default() };
    for _ in 0..30 {
        let query = queries.specialised();
        let (first, second) = shard.segments.split_at(1);
        let mut statistics = Statistics::gather(&query, first).unwrap();
        statistics.add(&Statistics::gather(&query, second).unwrap());
        let weight =
            Binder::new(first).with_statistics(Some(&statistics)).bind(&query, 1.0).unwrap();
        let expected = shard.search(&query).into_iter().filter(|hit| hit.segment == 0).take(10);
        assert_eq!(top_k(&*weight, first, 10).unwrap(), expected.collect::<Vec<_>>());
    }
}
