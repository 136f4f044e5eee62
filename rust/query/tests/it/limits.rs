//! Queries up to each limit are parsed, and those past it refused.

use serde_json::{Value, json};

use crate::{assert_refused, parse};

#[track_caller]
fn assert_limit(limit: usize, cause: &str, query: impl Fn(usize) -> Value) {
    parse(&query(limit)).unwrap();
    let error = parse(&query(limit + 1)).expect_err(cause);
    assert!(error.to_string().contains(cause), "{error} should name {cause}");
}

#[test]
fn clauses() {
    let words = |count| (0..count).map(|at| format!("w{at} ")).collect::<String>();
    shoal_base::memory::set_limit(16 << 20);
    assert_limit(2048, "too many clauses", |count| json!({"match": {"t": words(count)}}));
    assert_limit(1024, "one phrase", |count| json!({"match_phrase": {"t": words(count)}}));
    shoal_base::memory::set_limit(1 << 20);
    assert_limit(
        512,
        "too many clauses",
        |count| json!({"multi_match": {"query": words(count), "fields": ["t", "u"]}}),
    );
    assert_limit(
        1024,
        "too many clauses",
        |count| json!({"bool": {"should": vec![json!({"match_all": {}}); count]}}),
    );
    assert_limit(65_536, "max_terms_count", |count| json!({"terms": {"i": vec![1; count]}}));
}

#[test]
fn nesting() {
    assert_limit(30, "levels deep", |depth| {
        (0..depth).fold(json!({"match_all": {}}), |inner, _| json!({"bool": {"must": inner}}))
    });
    let groups = |depth| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    for kind in ["query_string", "simple_query_string"] {
        let query = |text: String| json!({kind: {"query": text, "fields": ["t"]}});
        assert_limit(64, "levels deep", |depth| query(groups(depth)));
        assert_refused(&query(groups(100_000)), "query_shard_exception", "levels deep");
    }
    assert_limit(64, "deep", |depth| json!({"regexp": {"k": groups(depth)}}));
}

#[test]
fn patterns() {
    assert_limit(1000, "max_regex_length", |length| json!({"regexp": {"k": "a".repeat(length)}}));
    assert_limit(255, "fuzzy", |length| json!({"fuzzy": {"k": "a".repeat(length)}}));
    for hard in ["[ab]*a[ab]{30}", "((a{1000}){1000}){1000}"] {
        assert_refused(&json!({"regexp": {"k": hard}}), "query_shard_exception", "too complex");
    }
    let hard = format!("*a{}", "?".repeat(40));
    assert_refused(&json!({"wildcard": {"k": hard}}), "query_shard_exception", "too complex");
}
