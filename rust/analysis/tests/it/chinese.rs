//! Chinese words, and the promises that tie `ik_smart` to `ik_max_word`.

use std::collections::HashSet;

use serde_json::{Value, json};
use shoal_analysis::{Analyzer, Place};

use crate::{analyzer, graph, indexed, terms};

const SENTENCES: &[&str] = &[
    "你们的激情是因为什么事情来的",
    "中华人民共和国成立于１９４９年，首都是北京。",
    "这台iPhone15的电池（容量3.5Ah）比去年多了12%！",
    "他说：“我们明天去南京市长江大桥看看吧……”",
    "apt-get安装失败；请联系admin@example.com、或拨打400-123。",
    "𠮷野家的Ｃ＋＋工程师在研究5G网络和云原生数据库",
];

fn folded(text: &str) -> String {
    let narrow = |c| match c {
        '！'..='～' => char::from((c as u32 - 0xFEE0) as u8),
        _ => c,
    };
    text.chars().flat_map(|c| narrow(c).to_lowercase().next()).collect()
}

fn check_promises(smart: &Analyzer, max: &Analyzer, text: &str) {
    let stored: HashSet<(String, u32)> = indexed(max, text).into_iter().collect();
    assert!(indexed(smart, text).iter().all(|term| stored.contains(term)), "{text}");

    for tokens in [smart.tokens(text), max.tokens(text)] {
        assert!(tokens.is_sorted_by_key(|token| token.start), "{text}");
        for token in tokens {
            assert_eq!(folded(&text[token.start..token.end]), token.text, "{text}");
            assert!(token.text.contains(char::is_alphanumeric), "{:?} in {text}", token.text);
        }
    }

    for analyzer in [smart, max] {
        let (chinese, mut terms, mut inner) =
            (analyzer.substrings().unwrap(), Vec::new(), Vec::new());
        let string = |term: &[u8]| String::from_utf8(term.to_vec()).unwrap();
        chinese.for_each_term(
            text,
            |term, position| terms.push((string(term), position)),
            |term, place| inner.push((string(term), place)),
        );
        let plainly =
            chinese.inner_words(text).into_iter().map(|(token, place)| (token.text, place));
        assert_eq!((terms, inner), (indexed(analyzer, text), plainly.collect()), "{text}");
    }

    for clause in text.split(|c: char| !c.is_alphanumeric()) {
        let phrase = indexed(smart, clause);
        // Stop words may come before the first term.
        let Some((first, skipped)) = phrase.first() else { continue };
        let found = stored.iter().filter(|(term, _)| term == first).any(|&(_, start)| {
            phrase.iter().all(|(term, position)| {
                stored.contains(&(term.clone(), start + position - skipped))
            })
        });
        assert!(found, "{clause} in {text}");
    }
}

/// Also reads `zh.jsonl` in the folder that `SHOAL_WORKLOAD` names, if it is set.
#[test]
fn what_is_indexed_with_max_word_is_found_with_smart() {
    let mut texts: Vec<String> = SENTENCES.iter().map(|&text| text.into()).collect();
    let chars: Vec<char> = SENTENCES.concat().chars().collect();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let pieces = (0..6).map(|_| chars[random.usize(..chars.len() - 5)..][..5].to_vec());
        texts.push(pieces.flatten().collect());
    }
    if let Some(folder) = std::env::var_os("SHOAL_WORKLOAD") {
        let file = std::fs::read_to_string(std::path::Path::new(&folder).join("zh.jsonl")).unwrap();
        let documents = file.lines().map(|line| line.parse::<Value>().unwrap());
        texts.extend(documents.map(|document| document["text"].as_str().unwrap().to_owned()));
    }
    for words in [json!([]), json!(["云原生", "5G网络", "c++"])] {
        let stop = if words == json!([]) { "_none_" } else { "数据" };
        let smart = analyzer(json!({"type": "ik_smart", "user_words": words, "stopwords": stop}));
        let max = analyzer(json!({"type": "ik_max_word", "user_words": words, "stopwords": stop}));
        texts.iter().for_each(|text| check_promises(&smart, &max, text));
    }
}

#[test]
fn words() {
    let rows = json!([
        [{}, SENTENCES[0], "你们|的|激情|是因为|什么|事情|来|的"],
        [{}, "Ｈello，世界！ ３．５亿 Café 50%", "hello|世界|3.5|亿|café|50"],
        [{}, "他来到了网易杭研大厦", "他|来到|了|网易|杭研|大厦"],
        [{"hmm": false}, "杭研大厦", "杭|研|大厦"],
        [{}, "云原生数据库", "云|原生|数据库"],
        [{"user_words": ["云原生"]}, "云原生数据库", "云原生|数据库"],
        [{"user_words": ["云原生 1000 n", "数据库 0"]}, "云原生数据库", "云原生|数据|库"],
        [{"user_words": ["5G网络", "C++"]}, "５g网络和c++，15G网络", "5g网络|和|c++|15g|网络"],
        [{"stopwords": ["的"]}, "你们的激情", "你们|激情"],
    ]);
    for row in rows.as_array().unwrap() {
        let mut definition = row[0].clone();
        definition["type"] = "jieba".into();
        assert_eq!(terms(&analyzer(definition), row[1].as_str().unwrap()), row[2]);
    }
}

#[test]
fn inner_words_share_the_position_of_their_word() {
    let search = analyzer(json!({"type": "jieba_search", "user_words": ["5G网络"]}));
    assert_eq!(
        graph(&search, "数据库v2.0的5G网络"),
        "数据库@0|数据@0|据库@0|v2.0@1|v2@1|v@1|2.0@1|2@1|0@1|的@2|5g网络@3|5g@3|5@3|g@3|网络@3"
    );
    assert_eq!(search.normalize("ＡＢ中"), "ab中");
}

#[test]
fn inner_words_know_their_places() {
    let smart = analyzer(json!({"type": "jieba"}));
    for (text, word, place) in [
        ("中华人民共和国", "人民", Place::Part),
        ("中华人民共和国", "共和", Place::Part),
        ("中华人民共和国", "华人", Place::Inside),
        ("产品和服务", "和服", Place::Across),
        ("Mate60Pro", "mate60", Place::Part),
        ("3.5", "5", Place::Inside),
    ] {
        let inner = smart.substrings().unwrap().inner_words(text);
        let found = inner.iter().find(|(token, _)| token.text == word);
        assert_eq!(found.map(|(_, place)| *place), Some(place), "{word} in {text}");
    }
}

#[test]
fn characters_have_one_separator_where_a_reader_sees_a_break() {
    let smart = analyzer(json!({"type": "jieba", "user_words": ["C++", "GPT-4"]}));
    for (text, expected) in [
        ("“中国”，人民！", "中国 人民"),
        ("中 国", "中 国"),
        ("Ｍate 60 手机，5G", "mate60手机 5g"),
        ("Wi-Fi 3.5", "wi fi3 5"),
        ("葛\u{E0100}城", "葛城"),
        ("c++11和gpt-4及c++", "c ++11和gpt4及c ++"),
    ] {
        let characters = smart.substrings().unwrap().characters(text);
        assert_eq!(characters.iter().map(|token| &*token.text).collect::<String>(), expected);
    }
}

#[test]
fn synonyms_see_whole_words_in_a_row_and_each_inner_word() {
    let synonyms = json!({"type": "synonym", "synonyms": ["银行, bank"]});
    let rule = json!({"type": "synonym", "synonyms": ["数据库 很 慢 => slow"]});
    let search = analyzer(json!({"tokenizer": "ik_max_word", "filter": [synonyms, rule]}));
    assert_eq!(graph(&search, "数据库很慢"), "slow@0|数据@0|据库@0");
    assert_eq!(graph(&search, "去人民银行"), "去@0|人民银行@1|人民@1|银行@1|bank@1");
}

#[test]
fn user_words_cannot_nest_without_end() {
    let words: Vec<String> = (2..40).map(|length| "啊".repeat(length)).collect();
    let settings =
        json!({"analysis": {"analyzer": {"own": {"type": "jieba", "user_words": words}}}});
    let error = shoal_analysis::Analyzers::from_settings(&settings).unwrap_err();
    assert!(error.to_string().contains("32 others of the [user_words]"), "{error}");
}
