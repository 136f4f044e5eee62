//! The JSON language. Each line of a table is a query, `=>`, and what comes of it.

use serde_json::Value;

use crate::{assert_refused, parse};

fn cases(table: &str) -> impl Iterator<Item = (Value, &str)> {
    let lines = table.trim().lines().map(|line| line.split_once(" => ").unwrap());
    lines.map(|(query, outcome)| (serde_json::from_str(query).unwrap(), outcome))
}

#[test]
fn queries_are_resolved_against_the_mapping() {
    let table = r#"
        {"match": {"t": "Quick Fox"}} => t:quick t:fox
        {"match": {"alias": {"query": "a b", "operator": "AND"}}} => +t:a +t:b
        {"match": {"t": {"query": "a b c", "minimum_should_match": "67%"}}} => (t:a t:b t:c)~2
        {"match": {"t": "a a"}} => (t:a)^2.0
        {"match": {"t": {"query": "!", "zero_terms_query": "all"}}} => *:*
        {"match": {"t": {"query": "quick ox", "fuzziness": "AUTO"}}} => t:quick~1 t:ox~0
        {"match": {"k": "Quick Fox"}} => k:Quick Fox
        {"match": {"low": "Quick Fox"}} => low:quick fox
        {"match": {"i": {"query": "x", "lenient": true}}} => MatchNoDocsQuery
        {"match": {"absent": "x"}} => MatchNoDocsQuery
        {"match_phrase": {"t": {"query": "a b", "slop": 2}}} => t:"a b"~2
        {"match_phrase_prefix": {"t": "a b"}} => t:"a b*"
        {"match_bool_prefix": {"t": "a b"}} => t:a t:b*
        {"multi_match": {"query": "a", "fields": ["t^2", "u"]}} => ((t:a)^2.0 | u:a)
        {"multi_match": {"query": "a", "fields": ["t", "u"], "type": "most_fields"}} => t:a u:a
        {"multi_match": {"query": "a", "fields": ["t", "u"], "type": "cross_fields"}} => Blended(t:a u:a)
        {"term": {"low": "ABC"}} => low:abc
        {"term": {"i": "7"}} => i:[7 TO 7]
        {"term": {"i": 7.5}} => MatchNoDocsQuery
        {"term": {"_index": "books"}} => *:*
        {"term": {"_id": 3}} => _id:(3)
        {"terms": {"i": [3, 1, 3, 1.5]}} => i:{1 3}
        {"terms": {"i": ["OjAAAAEAAAAAAAEAEAAAAAEABQA="], "value_type": "bitmap"}} => i:{1 5}
        {"range": {"i": {"gt": 1.5, "lt": 9}}} => i:[2 TO 8]
        {"range": {"day": {"gte": "now/d", "lte": "now/d"}}} => day:[86400000 TO 172799999]
        {"range": {"day": {"gte": "1970-01-02", "time_zone": "+01:00"}}} => day:[82800000 TO *]
        {"range": {"low": {"gt": "A", "lte": "C"}}} => low:{a TO c]
        {"range": {"k": {}}} => _exists_:k
        {"exists": {"field": "o"}} => ConstantScore(_exists_:o.a _exists_:o.b)
        {"wildcard": {"low": "A*\\B"}} => low:a*\B
        {"bool": {}} => *:*
        {"bool": {"must_not": {"term": {"k": "a"}}}} => -k:a #*:*
        {"bool": {"must": {"bool": {"must": {"term": {"k": "a"}}}}}} => k:a
        {"nested": {"path": "absent", "query": {"match_all": {}}, "ignore_unmapped": true}} => MatchNoDocsQuery
    "#;
    for (query, expected) in cases(table) {
        assert_eq!(parse(&query).unwrap(), expected, "{query}");
    }
}

fn assert_all_refused(kind: &str, table: &str) {
    cases(table).for_each(|(query, cause)| assert_refused(&query, kind, cause));
}

#[test]
fn malformed_queries() {
    let table = r#"
        {"mach": {"t": "a"}} => [mach]
        {"match": {"t": "a"}, "term": {"k": "a"}} => [term]
        {"match": {"t": "a", "u": "b"}} => [u]
        {"match": {"t": {"query": "a", "slop": 1}}} => [slop]
        {"match": {"t": {"operator": "and"}}} => [query]
        {"term": {"k": ["a"]}} => [k]
        {"terms": {"k": {"index": "other", "id": "1", "path": "k"}}} => lookup
        {"multi_match": {"query": "a", "type": "phrase", "fuzziness": 1}} => [fuzziness]
        {"boosting": {"positive": {"match_all": {}}, "negative": {"match_all": {}}}} => [negative_boost]
        {"function_score": {"script_score": {}}} => [script_score]
        {"geo_distance": {"distance": "1km", "at": "here!"}} => here!
    "#;
    assert_all_refused("parsing_exception", table);
}

#[test]
fn options_with_impossible_values() {
    let table = r#"
        {"match": {"t": {"query": "a", "operator": "xor"}}} => [operator]
        {"match": {"t": {"query": "a", "boost": -1}}} => [boost]
        {"match_phrase": {"t": {"query": "a", "slop": -1}}} => [slop]
        {"fuzzy": {"t": {"value": "a", "fuzziness": "some"}}} => [fuzziness]
        {"prefix": {"t": {"value": "a", "rewrite": "best"}}} => [rewrite]
        {"multi_match": {"query": "a", "fields": ["t^x"]}} => t^x
        {"range": {"day": {"gt": "2024", "time_zone": "Mars"}}} => Mars
        {"terms": {"i": ["AAAA"], "value_type": "bitmap"}} => bitmap
        {"geo_distance": {"distance": "3 leagues", "at": [0, 0]}} => [leagues]
    "#;
    assert_all_refused("illegal_argument_exception", table);
}

#[test]
fn queries_that_do_not_suit_the_index() {
    let table = r#"
        {"term": {"i": "x"}} => [i]
        {"term": {"ip": "10.0.0.0/33"}} => [ip]
        {"term": {"at": "x"}} => geo_point
        {"term": {"off": "x"}} => [off]
        {"prefix": {"i": "1"}} => [i]
        {"range": {"_id": {"gt": "1"}}} => [_id]
        {"match_phrase": {"bag": "a b"}} => positions
        {"match": {"t": {"query": "a", "analyzer": "absent"}}} => [absent]
        {"nested": {"path": "o", "query": {"match_all": {}}}} => [o]
        {"geo_distance": {"distance": "1km", "at": [0, 91]}} => latitude 91
        {"function_score": {"field_value_factor": {"field": "k"}}} => [k]
    "#;
    assert_all_refused("query_shard_exception", table);
    assert_all_refused("parse_exception", r#"{"range": {"day": {"gt": "soon"}}} => soon"#);
}
