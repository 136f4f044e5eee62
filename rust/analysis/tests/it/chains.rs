//! What holds for any chain of parts on any text.

use serde_json::{Value, json};

use crate::{analyzer, indexed};

fn some(random: &mut fastrand::Rng, all: &Value, most: usize) -> Vec<Value> {
    let all = all.as_array().unwrap();
    (0..random.usize(..=most)).map(|_| all[random.usize(..all.len())].clone()).collect()
}

#[test]
fn offsets_and_positions_are_sound_and_indexing_sees_the_same_tokens() {
    let char_filters = json!([
        "html_strip",
        {"type": "mapping", "mappings": ["é => 中文", "- =>", "中 => a b"]},
        {"type": "pattern_replace", "pattern": "b*", "replacement": "😀"},
    ]);
    let tokenizers = json!([
        "standard", "standard", "whitespace", "keyword", "lowercase", "ngram", "pattern",
        "path_hierarchy", {"type": "path_hierarchy", "reverse": true}, "jieba",
        {"type": "jieba_search", "user_words": ["a-b", "b中"]},
    ]);
    let rules = ["a, b c", "a b => x y z, w", "中 => 文 a"];
    let filters = json!([
        "lowercase", "stop", "porter_stem", "snowball", "cjk_width", "cjk_bigram", "reverse", "trim",
        "unique", "edge_ngram", "shingle", "flatten_graph", "word_delimiter_graph",
        {"type": "cjk_bigram", "output_unigrams": true},
        {"type": "asciifolding", "preserve_original": true},
        {"type": "word_delimiter_graph", "catenate_all": true, "catenate_words": true, "preserve_original": true},
        {"type": "synonym", "synonyms": rules, "lenient": true},
        {"type": "synonym_graph", "synonyms": rules, "lenient": true},
    ]);
    let pieces = json!([
        "a", "b", "c", " ", " ", " a ", "B", "-", "/", "1", ".", "é", "中", "文", "😀", "ｶﾞ", "'s",
        "ies", "ing", "<b>", "</p>", "&amp;", "<", "\u{301}",
    ]);
    for seed in 0..1000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let definition = json!({
            "char_filter": some(random, &char_filters, 2),
            "tokenizer": random.choice(tokenizers.as_array().unwrap()),
            "filter": some(random, &filters, 4),
        });
        let analyzer = analyzer(definition.clone());
        for _ in 0..10 {
            let text: String = some(random, &pieces, 12).iter().flat_map(Value::as_str).collect();
            let case = format!("seed {seed}: {definition} on {text:?}");
            let (tokens, terms) = (analyzer.tokens(&text), indexed(&analyzer, &text));
            assert!(
                tokens.iter().all(|token| text.get(token.start..token.end).is_some()),
                "{case}"
            );
            assert!(tokens.iter().all(|token| token.position_length > 0), "{case}");
            assert!(tokens.is_sorted_by_key(|token| token.position), "{case}");
            assert!(terms.is_sorted_by_key(|term| term.1), "{case}");
            assert_eq!(terms.len(), tokens.len(), "{case}");
            if !analyzer.makes_graphs() {
                let same: Vec<_> = tokens.into_iter().map(|t| (t.text, t.position)).collect();
                assert_eq!(terms, same, "{case}");
            }
        }
    }
}
