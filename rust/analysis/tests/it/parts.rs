//! What each part does. Rows are a definition, a text and the expected tokens.

use serde_json::{Value, json};
use shoal_analysis::Analyzer;

use crate::{analyzer, graph, indexed, terms};

fn check(rows: Value, chain: fn(&Value) -> Value, show: fn(&Analyzer, &str) -> String) {
    for row in rows.as_array().unwrap() {
        let shown = show(&analyzer(chain(&row[0])), row[1].as_str().unwrap());
        assert_eq!(shown, row[2], "{} on {}", row[0], row[1]);
    }
}

fn after_whitespace(filters: &Value) -> Value {
    json!({"tokenizer": "whitespace", "filter": filters})
}

#[test]
fn built_in_analyzers() {
    let rows = json!([
        [
            "standard",
            "Don't e-mail Al@x.org: 3.14, 1,000 a_b U.S.A.",
            "don't|e|mail|al|x.org|3.14|1,000|a_b|u.s.a"
        ],
        ["standard", "a:b 1:2 a,b 1;2 a.1 __ _x", "a:b|1|2|a|b|1;2|a|1|_x"],
        ["standard", "İSTANBUL ΟΔΟΣ l’Été", "istanbul|οδοσ|l’été"],
        ["standard", "𠮷野 ひら カナ 한글 ภาษาไทย", "𠮷|野|ひ|ら|カナ|한글|ภาษาไทย"],
        ["standard", "a😀👍🏽🇳🇴🇳 #\u{FE0F}\u{20E3} © +", "a|😀|👍🏽|🇳🇴|#\u{FE0F}\u{20E3}|©"],
        ["standard", "👩\u{200D}🚀 \u{200D}😀 ™\u{FE0E}", "👩\u{200D}🚀|\u{200D}😀|™"],
        ["simple", "R2D2's dome", "r|d|s|dome"],
        ["whitespace", "Keep-It\u{A0}so\tnow", "Keep-It\u{A0}so|now"],
        ["keyword", " As Is ", " As Is "],
        ["stop", "The end of it4all", "end|all"],
        ["pattern", "Snake_case café-2", "snake_case|caf|2"],
        ["english", "The weaver's ponies were generously hopping", "weaver|poni|were|gener|hop"],
        [
            "english",
            "us agreed sky skies filing geology sensibly",
            "us|agre|sky|ski|file|geologi|sensibl"
        ],
        ["snowball", "The weaver's generously", "weaver|generous"],
        ["cjk", "未还款 ＡＢ 好 ｶﾞｽ the", "未还|还款|ab|好|ガス"],
    ]);
    check(rows, |kind| json!({"type": kind}), terms);
}

#[test]
fn options_of_built_in_analyzers() {
    let rows = json!([
        [{"type": "standard", "max_token_length": "3", "stopwords": ["it"]}, "Is it ab.cdef", "is@0|ab@2|cde@3|f@4"],
        [{"type": "english", "stem_exclusion": ["skies"], "stopwords": "_none_"}, "the skies fly", "the@0|skies@1|fly@2"],
        [{"type": "pattern", "pattern": "x", "flags": "CASE_INSENSITIVE", "lowercase": false}, "AXbxC", "A@0|b@1|C@2"],
        [{"type": "snowball", "language": "Spanish"}, "Cantando", "cant@0"],
    ]);
    check(rows, Value::clone, graph);
}

#[test]
fn long_words_are_cut_at_255_units() {
    let standard = analyzer(json!({"type": "standard"}));
    let lengths = |text: String| -> Vec<usize> {
        indexed(&standard, &text).iter().map(|(term, _)| term.chars().count()).collect()
    };
    assert_eq!(lengths("A".repeat(600)), [255, 255, 90]);
    assert_eq!(lengths("𐐀".repeat(200)), [127, 73]);
    assert_eq!(lengths("a".repeat(254) + ".b"), [254, 1]);
    assert_eq!(lengths("_".repeat(3000) + "a"), [255]);
}

#[test]
fn tokenizers() {
    let rows = json!([
        ["letter", "It's 4U", "It|s|U"],
        ["lowercase", "It's 4U", "it|s|u"],
        [{"type": "whitespace", "max_token_length": 2}, "abcde f", "ab|cd|e|f"],
        ["ngram", "还😀款", "还|还😀|😀|😀款|款"],
        [{"type": "ngram", "min_gram": 2, "max_gram": 3, "token_chars": ["letter"]}, "abc 1d", "ab|abc|bc"],
        [{"type": "edge_ngram", "max_gram": 3, "token_chars": ["digit", "custom"], "custom_token_chars": "+"}, "+471 x2", "+|+4|+47|2"],
        [{"type": "pattern", "pattern": "(?<=\\p{Lower})(?=\\p{Upper})"}, "camelCaseWord", "camel|Case|Word"],
        [{"type": "pattern", "pattern": "\\<(\\w+)\\Q.\\E", "group": 1}, "<a. <b <c.", "a|c"],
        ["path_hierarchy", "/a/b/", "/a|/a/b|/a/b/"],
        ["path_hierarchy", "", ""],
        [{"type": "path_hierarchy", "delimiter": "-", "replacement": "/", "skip": 1}, "a-b-c", "/b|/b/c"],
        [{"type": "path_hierarchy", "delimiter": ".", "reverse": true}, "www.x.org", "www.x.org|x.org|org"],
    ]);
    check(rows, |tokenizer| json!({"tokenizer": tokenizer}), terms);
}

#[test]
fn a_very_deep_path_is_refused_but_keeps_its_top_levels_and_itself_in_a_replay() {
    let (path, analyzer) = ("/a".repeat(1025), analyzer(json!({"tokenizer": "path_hierarchy"})));
    assert!(analyzer.check(&path[2..]).is_ok());
    assert!(analyzer.check(&path).unwrap_err().to_string().contains("1025 levels"));
    let tokens = analyzer.tokens(&path);
    assert_eq!((tokens.len(), &*tokens[0].text, &tokens[1023].text), (1024, "/a", &path));
}

#[test]
fn character_filters_keep_track_of_offsets() {
    let rows = json!([
        ["html_strip", "<p>a<b>b</b></p>caf&eacute;&#x21;", "ab=a<b>b</b>|café!=caf&eacute;&#x21;"],
        ["html_strip", "a<!-- b --><script>1<2</script>c&nbsp;d", "a=a<!-- b -->|c=c|d=d"],
        ["html_strip", "<a @x=\"1>2\">b 1 < 2 &c <![CDATA[<i>]]>", "b=b|1=1|<=<|2=2|&c=&c|<i>=<i>]]>"],
        [{"type": "html_strip", "escaped_tags": ["b"]}, "<i><B>a", "<B>a=<B>a"],
        [{"type": "mapping", "mappings": ["& => \\u0020and\\u0020", ":) => glad", ": =>"]}, ":) é:a", "glad=:)|éa=é:a"],
        [{"type": "pattern_replace", "pattern": "(\\d+)-(?=\\d)", "replacement": "$1"}, "1-2-3 4-", "123=1-2-3|4-=4-"],
        [{"type": "pattern_replace", "pattern": "(?<n>a)", "replacement": "${n}\\$"}, "ba c", "ba$=ba|c=c"],
    ]);
    check(
        rows,
        |filter| json!({"char_filter": [filter], "tokenizer": "whitespace"}),
        |analyzer, text| {
            let tokens = analyzer.tokens(text).into_iter();
            let shown =
                tokens.map(|token| format!("{}={}", token.text, &text[token.start..token.end]));
            shown.collect::<Vec<_>>().join("|")
        },
    );
}

#[test]
fn filters_that_change_terms() {
    let rows = json!([
        [["uppercase"], "straße ᾳ", "STRAßE|ᾼ"],
        [[{"type": "lowercase", "language": "turkish"}], "IŞIK İl", "ışık|il"],
        [[{"type": "lowercase", "language": "greek"}], "Οδός", "οδοσ"],
        [[{"type": "lowercase", "language": "irish"}], "nAthair", "n-athair"],
        [["asciifolding"], "Crème Straße Łódź “ﬁ” ⑽ й", "Creme|Strasse|Lodz|\"fi\"|(10)|й"],
        [["cjk_width"], "Ａ１ ﾊﾟﾝ", "A1|パン"],
        [["reverse"], "a😀b", "b😀a"],
        [[{"type": "truncate", "length": 2}], "abc d", "ab|d"],
        [[{"type": "pattern_replace", "pattern": "-", "replacement": " ", "all": false}, "trim"], "-a-b", "a-b"],
        [[{"type": "keyword_marker", "keywords": ["CATS"], "ignore_case": true}, "porter_stem"], "cats dogs", "cats|dog"],
        [[{"type": "keyword_marker", "keywords_pattern": "c.*"}, "stemmer"], "cats scats", "cats|scat"],
        [[{"type": "stemmer", "language": "minimal_english"}], "flies bus toes cats", "fly|bus|toes|cat"],
        [[{"type": "stemmer", "name": "french"}], "chevaux", "cheval"],
    ]);
    check(rows, after_whitespace, terms);
}

#[test]
fn filters_that_add_and_remove_tokens() {
    let rows = json!([
        [["stop"], "the end of it all", "end@1|all@4"],
        [[{"type": "stop", "ignore_case": true, "remove_trailing": false}], "The end the", "end@1|the@2"],
        [[{"type": "length", "min": 2, "max": 3}], "a 😀 abcd abc", "😀@1|abc@3"],
        [["unique"], "a b a c", "a@0|b@1|c@3"],
        [["ngram", {"type": "unique", "only_on_same_position": true}], "aa a", "a@0|aa@0|a@1"],
        [[{"type": "asciifolding", "preserve_original": true}], "é e", "e@0|é@0|e@1"],
        [["edge_ngram"], "abc", "a@0"],
        [[{"type": "edge_ngram", "min_gram": 2, "max_gram": 3, "preserve_original": true}], "a abcd", "a@0|ab@1|abc@1|abcd@1"],
        [[{"type": "edge_ngram", "side": "back"}], "abc", "c@0|bc@0"],
        [["stop", "shingle"], "x of y", "x@0|x _@0+2|_ y@1+2|y@2"],
        [[{"type": "shingle", "max_shingle_size": 3, "output_unigrams": false, "token_separator": ""}], "x y z", "xy@0|xyz@0+2|yz@1"],
        [[{"type": "shingle", "output_unigrams": false, "output_unigrams_if_no_shingles": true}], "x", "x@0"],
        [["word_delimiter_graph"], "PowerShot500 -- Neil's XLarge", "Power@0|Shot@1|500@2|Neil@4|XLarge@5"],
        [[{"type": "word_delimiter_graph", "catenate_words": true, "preserve_original": true}], "wi-fi-5 x", "wi-fi-5@0+3|wifi@0+2|wi@0|fi@1|5@2|x@3"],
        [[{"type": "word_delimiter_graph", "catenate_all": true, "generate_number_parts": false}], "a-1", "a1@0|a@0"],
        [[{"type": "word_delimiter_graph", "type_table": ["$ => DIGIT"], "protected_words": ["a-b"]}], "a-b $5x", "a-b@0|$5@1|x@2"],
    ]);
    check(rows, after_whitespace, graph);
}

#[test]
fn synonyms() {
    let rules = ["# places", "nz, new zealand", "tv, telly => television", "a\\,b => c"];
    let rows = json!([
        [[{"type": "synonym", "synonyms": rules}], "nz telly a,b", "nz@0|new@0|zealand@1|television@1|c@2"],
        [[{"type": "synonym", "synonyms": rules}], "new zealand x", "new@0|nz@0+2|zealand@1|x@2"],
        [[{"type": "synonym_graph", "synonyms": rules}], "nz x", "new@0|nz@0+2|zealand@1|x@2"],
        [[{"type": "synonym_graph", "synonyms": rules, "expand": false}], "new zealand new", "nz@0|new@1"],
        [[{"type": "synonym_graph", "synonyms": ["a b, c d"]}], "a b x", "c@0|a@0+2|d@1+2|b@2|x@3"],
        [[{"type": "synonym_graph", "synonyms": ["a b, c d"]}, "flatten_graph"], "a b x", "c@0|a@0|d@1|b@1|x@2"],
        [["lowercase", "porter_stem", {"type": "synonym", "synonyms": ["Cats, Kittens"]}], "cat", "cat@0|kitten@0"],
        [["stop", {"type": "synonym", "synonyms": ["x, the, y"], "lenient": true}], "x", "x@0|y@0"],
        [["stop", {"type": "synonym_graph", "synonyms": rules[2..3]}], "x of tv", "x@0|television@1"],
        [[{"type": "synonym", "format": "wordnet", "synonyms": ["s(1,1,'it''s',n,1,0).", "s(1,2,'tis',n,1,0).", "s(2,1,'x',n,1,0)."]}], "tis x", "tis@0|it's@0|x@1"],
    ]);
    check(rows, after_whitespace, graph);
}

#[test]
fn indexing_flattens_graphs_and_counts_trailing_stop_words() {
    let synonyms = json!({"type": "synonym_graph", "synonyms": ["p q, r s"]});
    let analyzer = analyzer(after_whitespace(&json!([synonyms, "stop"])));
    let positions: Vec<u32> = indexed(&analyzer, "p q x").iter().map(|term| term.1).collect();
    assert_eq!(positions, [0, 0, 1, 1, 2]);
    assert_eq!(analyzer.for_each_term("p q of the", |_, _| {}), 4);
}
