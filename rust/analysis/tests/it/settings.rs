//! Names, normalizers, and settings that are refused.

use std::sync::Arc;

use serde_json::json;
use shoal_analysis::Analyzers;
use shoal_base::ApiError;

use crate::{analyzer, terms};

#[test]
fn an_index_may_redefine_a_name_without_changing_the_built_in_analyzers() {
    let analyzers = Analyzers::from_settings(&json!({"analysis": {
        "filter": {"lowercase": {"type": "uppercase"}},
        "analyzer": {"simple": {"tokenizer": "letter", "filter": "lowercase"}},
    }}))
    .unwrap();
    assert_eq!(terms(&analyzers.get("simple").unwrap(), "aB"), "AB");
    assert_eq!(terms(&analyzers.get("standard").unwrap(), "aB"), "ab");
    assert!(
        ["default_search", "custom", "absent"].iter().all(|name| analyzers.get(name).is_none())
    );
    assert_eq!(analyzers.normalizer("lowercase").unwrap().normalize("A b"), "a b");
    assert!(analyzers.normalizer("uppercase").is_none());
}

#[test]
fn a_built_in_name_always_gives_the_same_analyzer() {
    let analyzers = Analyzers::from_settings(&json!({})).unwrap();
    let names = "standard simple whitespace keyword stop pattern english snowball cjk jieba \
        jieba_search ik_smart ik_max_word";
    for name in names.split(' ') {
        assert!(Arc::ptr_eq(&analyzers.get(name).unwrap(), &analyzers.get(name).unwrap()));
    }
}

#[test]
fn normalizing_skips_what_needs_whole_words() {
    let analyzer = analyzer(json!({
        "char_filter": ["html_strip", {"type": "mapping", "mappings": ["& => n"]}],
        "tokenizer": "standard",
        "filter": ["lowercase", "stop", "porter_stem", {"type": "asciifolding", "preserve_original": true}],
    }));
    assert_eq!(analyzer.normalize("<b>The R&D Cafés"), "<b>the rnd cafes");
}

#[test]
fn updateable_parts_make_an_analyzer_search_only() {
    let synonyms = json!({"type": "synonym_graph", "synonyms": ["a, b"], "updateable": "true"});
    assert!(analyzer(json!({"tokenizer": "standard", "filter": [synonyms]})).is_search_only());
    assert!(analyzer(json!({"type": "jieba", "updateable": true})).is_search_only());
    assert!(!analyzer(json!({"type": "jieba"})).is_search_only());
}

#[test]
fn mistakes_are_refused_by_name() {
    let rows = json!([
        ["analyser", {}, "[analyser]"],
        ["analyzer", {"type": "klingon"}, "no analyzer named [klingon]"],
        ["analyzer", {"filter": ["stop"]}, "[tokenizer] is required"],
        ["analyzer", {"tokenizer": "standard", "filter": ["absent"]}, "no filter named [absent]"],
        ["analyzer", {"type": "simple", "stopwords": []}, "no option [stopwords]"],
        ["analyzer", {"type": "standard", "max_token_length": 0}, "analyzer [x]: [max_token_length]"],
        ["analyzer", {"type": "english", "stopwords_path": "a.txt"}, "inline as [stopwords]"],
        ["analyzer", {"type": "jieba", "user_words": ["new york"]}, "[new york]"],
        ["analyzer", {"tokenizer": "standard", "filter": ["stop", {"type": "synonym", "synonyms": ["the, x"]}]}, "synonym [the]"],
        ["normalizer", {"filter": ["stop"]}, "[stop] does not work"],
        ["normalizer", {"tokenizer": "standard"}, "no option [tokenizer]"],
        ["char_filter", {"type": "mapping", "mappings": ["a"]}, "[a] is not of the form"],
        ["char_filter", {"type": "mapping", "mappings": ["a=>b", "a=>c"]}, "[a] is mapped twice"],
        ["char_filter", {"type": "pattern_replace", "pattern": "a", "replacement": "$1"}, "names no group"],
        ["tokenizer", {}, "[type] is required"],
        ["tokenizer", {"type": "pattern", "pattern": "("}, "[(] is not a pattern"],
        ["tokenizer", {"type": "pattern", "pattern": "(".repeat(100_000)}, "is not a pattern"],
        ["tokenizer", {"type": "pattern", "group": 1}, "no group [1]"],
        ["tokenizer", {"type": "pattern", "flags": "CANON_EQ"}, "[CANON_EQ]"],
        ["tokenizer", {"type": "ngram", "max_gram": 3}, "[index.max_ngram_diff]"],
        ["tokenizer", {"type": "ngram", "token_chars": ["vowel"]}, "[vowel]"],
        ["tokenizer", {"type": "path_hierarchy", "delimiter": "::"}, "[delimiter]"],
        ["filter", {"type": "edge_ngram", "min_gram": 3}, "[min_gram] 3"],
        ["filter", {"type": "shingle", "max_shingle_size": 5}, "[index.max_shingle_diff]"],
        ["filter", {"type": "stop", "stopwords": "_thai_"}, "[_thai_]"],
        ["filter", {"type": "stop", "ignore_case": "yes"}, "[ignore_case]"],
        ["filter", {"type": "stemmer", "language": "light_german"}, "[light_german]"],
        ["filter", {"type": "synonym", "synonyms_path": "a.txt"}, "inline as [synonyms]"],
        ["filter", {"type": "synonym", "synonyms": ["a => b => c"]}, "[a => b => c]"],
        ["filter", {"type": "trim", "colour": "red"}, "filter [x]: there is no option [colour]"],
        ["filter", 5, "expected an object"],
    ]);
    for row in rows.as_array().unwrap() {
        let settings = json!({"analysis": {row[0].as_str().unwrap(): {"x": row[1]}}});
        let error = Analyzers::from_settings(&settings).unwrap_err();
        assert!(error.to_string().contains(row[2].as_str().unwrap()), "{error}");
        assert_eq!((error.kind(), error.status()), ("illegal_argument_exception", 400));
    }
}

#[test]
fn limits_and_the_version_are_index_settings() {
    let wide = json!({"tokenizer": {"x": {"type": "ngram", "max_gram": 3}}});
    let settings = json!({"analysis": wide, "max_ngram_diff": "2", "version": {"analysis": "1"}});
    assert!(Analyzers::from_settings(&settings).is_ok());
    let error = Analyzers::from_settings(&json!({"version": {"analysis": "3"}})).unwrap_err();
    assert!(error.to_string().contains("analysis version 3"));
}

#[test]
fn an_index_of_version_1_keeps_its_terms() {
    let lines = json!({"type": "pattern", "pattern": "^.+$", "flags": "MULTILINE", "group": 0});
    let rows = json!([
        [{"tokenizer": lines}, "a\r\nb", "a\r|b", "a|b"],
        [{"tokenizer": "keyword", "char_filter": "html_strip"}, "&#xD842;&#57271;&#xD842;é", "���é", "𠮷�é"],
        [{"type": "ik_max_word"}, "中国人民银行", "中国人民银行|中国|国人|人民|银行", "中国人民银行|中国|国人|人民银行|人民|银行"],
        [{"type": "ik_max_word"}, "v2.0a", "v2.0a|v2|0a", "v2.0a|v2.0|v2|v|2.0a|2.0|2|0a|0|a"],
        [{"type": "ik_max_word", "user_words": ["A股"]}, "买A股", "买|a股|a|股", "买|a股|a"],
    ]);
    for row in rows.as_array().unwrap() {
        for version in [1, 2] {
            let settings = json!({"analysis": {"analyzer": {"own": row[0]}}, "version": {"analysis": version}});
            let analyzer = Analyzers::from_settings(&settings).unwrap().named("own").unwrap();
            assert_eq!(terms(&analyzer, row[1].as_str().unwrap()), row[1 + version]);
            assert!(version > 1 || analyzer.substrings().is_none());
        }
    }
}
