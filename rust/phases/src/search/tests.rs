//! The query phase over a plan with several ranked queries.

use serde_json::{Value, json};
use shoal_index::{Compression, DocMeta, FieldKind, Segment, SegmentBuilder, SegmentReader};
use shoal_mapping::{Mapping, encode_i64};

use super::*;
use crate::{IndexScope, IndexSettings, ShardScope};

/// Each document has its id, its words and its price.
fn shard(number: u32, docs: &[(&str, &str, i64)]) -> ShardScope {
    let mut builder = SegmentBuilder::new(number.into(), Compression::Lz4, Vec::new()).unwrap();
    let text = FieldKind::Terms { freqs: true, positions: true, norms: true, column: false };
    let text = builder.field("text", text);
    let price = builder.field("price", FieldKind::Numbers { terms: true, column: true });
    for &(id, words, number) in docs {
        builder.add_terms(text, words.split(' '));
        builder.add_number(price, encode_i64(number));
        let meta = DocMeta { id, routing: None, seq_no: 0, primary_term: 1, version: 1 };
        builder.end_document(&meta, b"", b"").unwrap();
    }
    let segment = Segment::open("test", Arc::new(builder.finish().unwrap())).unwrap();
    let reader = SegmentReader::new(Arc::new(segment), Default::default()).unwrap();
    ShardScope { index: 0, number, snapshot: Ok([Arc::new(reader)].into()) }
}

fn planned(body: &Value) -> Search {
    let fields = json!({"properties": {"text": {"type": "text"}, "price": {"type": "long"}}});
    let index = IndexScope {
        settings: IndexSettings::new("shop", Vec::new(), &json!({}), None).unwrap().into(),
        mapping: Mapping::new(&fields, &json!({})).unwrap().into(),
    };
    let shards = vec![
        shard(0, &[("a", "red shoe", 1), ("b", "red red hat", 2), ("c", "old blue shoe lace", 3)]),
        shard(1, &[("d", "shoe", 40), ("e", "big red woollen hat", 50), ("f", "blue hat", 60)]),
    ];
    let scope = Scope { indices: vec![index], shards, ..Scope::default() };
    let run = Run { global_statistics: true, ..Run::default() };
    Search::planned(Request::from_json(body.clone()).unwrap(), scope, run).unwrap()
}

/// Runs one search whose plan has the ranked queries of all `bodies`.
fn search(bodies: &[Value]) -> Search {
    let mut search = planned(&bodies[0]);
    for body in &bodies[1..] {
        let other = planned(body).plans.remove(0).unwrap();
        search.plans[0].as_mut().unwrap().ranked.extend(other.ranked);
    }
    search.statistics = Some(search.statistics());
    search.query_shards();
    search.check_failures().unwrap();
    search
}

/// The ids and scores of one ranking, merged across shards.
fn ranking(search: &Search, ranking: usize) -> Vec<(&str, Option<f32>)> {
    let hits = search.candidates(ranking);
    let ordered = search.merge_ranking(ranking).into_iter().map(|at| hits[at as usize]);
    ordered.map(|(shard, hit)| (search.id(shard, hit).unwrap(), hit.score)).collect()
}

#[test]
fn each_of_several_queries_ranks_as_it_does_alone() {
    let bodies = [
        // Alone, this one skips the second shard.
        json!({"query": {"range": {"price": {"lt": 10}}}, "sort": {"price": "desc"}}),
        json!({"query": {"match": {"text": "shoe"}}}),
        json!({"query": {"match": {"text": "red"}}, "size": 1}),
    ];
    let together = search(&bodies);
    for (at, expected) in ["cba", "dac", "be"].into_iter().enumerate() {
        let hits = ranking(&together, at);
        assert_eq!(hits.iter().map(|(id, _)| *id).collect::<String>(), expected);
        assert_eq!(hits, ranking(&search(&bodies[at..=at]), MAIN));
    }
    assert_eq!(together.total(), Some(Total { value: 3, exact: true }));
}

#[test]
fn track_scores_finds_a_best_score_that_is_not_on_the_page() {
    let query = json!({"match": {"text": "shoe"}});
    let sorted = search(&[json!({
        "query": query,
        "post_filter": {"range": {"price": {"gt": 1}}},
        "sort": "price",
        "size": 1,
        "track_scores": true,
    })]);
    let by_score = search(&[json!({"query": query})]);
    let [best, _, worst] = ranking(&by_score, MAIN)[..] else { panic!("three documents match") };
    assert_eq!(ranking(&sorted, MAIN)[0], worst);
    assert_eq!(sorted.max_score(), best.1);
}
