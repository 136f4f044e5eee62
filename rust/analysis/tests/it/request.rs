//! The `_analyze` request.

use serde_json::{Value, json};
use shoal_analysis::{Analyzers, Result};
use shoal_base::ApiError;

fn analyze(body: Value) -> Result<Value> {
    let settings = json!({
        "analyze": {"max_token_count": 5},
        "analysis": {"analyzer": {"default": {"tokenizer": "whitespace"}}},
    });
    let analyzers = Analyzers::from_settings(&settings).unwrap();
    analyzers.analyze(&body, |field| match field {
        "title" => Ok(analyzers.get("english").map(|english| (english, 7))),
        "year" => Err("[year] has no tokens".into()),
        _ => Ok(None),
    })
}

fn summary(tokens: &Value) -> Value {
    let row = |t: &Value| json!([t["token"], t["start_offset"], t["end_offset"], t["position"]]);
    tokens.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_analyzer_is_chosen_as_the_body_says() {
    let rows = json!([
        [{"text": "😀 Cats"}, [["😀", 0, 2, 0], ["Cats", 3, 7, 1]]],
        [{"text": "Cats", "field": "unmapped"}, [["Cats", 0, 4, 0]]],
        [{"text": ["Cats of", "é"], "field": "title"}, [["cat", 0, 4, 0], ["é", 8, 9, 9]]],
        [{"text": ["A", "b"], "analyzer": "simple"}, [["a", 0, 1, 0], ["b", 2, 3, 1]]],
        [{"text": ["A", "b"], "tokenizer": "letter"}, [["A", 0, 1, 0], ["b", 2, 3, 101]]],
        [{"text": "A b", "normalizer": "lowercase"}, [["a b", 0, 3, 0]]],
        [{"text": "a b", "filter": ["uppercase"]}, [["A B", 0, 3, 0]]],
    ]);
    for row in rows.as_array().unwrap() {
        assert_eq!(summary(&analyze(row[0].clone()).unwrap()["tokens"]), row[1], "{}", row[0]);
    }
}

#[test]
fn explain_shows_each_stage() {
    let answer = analyze(json!({
        "text": "<i>Cats", "char_filter": ["html_strip"], "tokenizer": "standard",
        "filter": ["lowercase", {"type": "stemmer"}], "explain": true, "attributes": ["keyword"],
    }));
    let detail = &answer.unwrap()["detail"];
    assert_eq!(detail["charfilters"], json!([{"name": "html_strip", "filtered_text": ["Cats"]}]));
    assert_eq!(summary(&detail["tokenizer"]["tokens"]), json!([["Cats", 3, 7, 0]]));
    assert_eq!(
        detail["tokenfilters"][1],
        json!({"name": "__anonymous__stemmer", "tokens": [{
            "token": "cat", "start_offset": 3, "end_offset": 7, "type": "<ALPHANUM>",
            "position": 0, "keyword": false,
        }]})
    );
    let built_in = analyze(json!({"text": "a", "analyzer": "simple", "explain": true})).unwrap();
    assert_eq!(built_in["detail"]["analyzer"]["tokens"][0]["bytes"], "[61]");
}

#[test]
fn bad_requests() {
    let rows = json!([
        [{}, "action_request_validation_exception", "[text]"],
        [{"text": "a", "analyzer": "simple", "filter": ["trim"]}, "action_request_validation_exception", "[filter]"],
        [{"text": "a", "analyser": "simple"}, "x_content_parse_exception", "[analyser]"],
        [{"text": "a", "analyzer": "absent"}, "illegal_argument_exception", "[absent]"],
        [{"text": "a", "field": "year"}, "illegal_argument_exception", "[year]"],
        [{"text": ["a b c", "d e f"]}, "illegal_state_exception", "more than 5 tokens"],
    ]);
    for row in rows.as_array().unwrap() {
        let error = analyze(row[0].clone()).unwrap_err();
        assert_eq!(error.kind(), row[1]);
        assert!(error.to_string().contains(row[2].as_str().unwrap()), "{error}");
    }
}
