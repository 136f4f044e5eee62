use proptest::prelude::*;
use serde_json::json;
use shoal_mapping::{SourceFilter, values_at, wildcard_match};

#[test]
fn filters_keep_the_spelling_of_what_they_keep() {
    let source =
        br#"{"n": 1.50, "a": {"b": 1, "c": {}}, "a.d": [1, 2], "l": [{"x": 1}, {"y": 2}, 3]}"#;
    for (option, expected) in [
        (json!("n"), r#"{"n":1.50}"#),
        (json!("a"), r#"{"a":{"b": 1, "c": {}},"a.d":[1, 2]}"#),
        (json!(["*.x", "a.c"]), r#"{"a":{"c":{}},"l":[{"x":1}]}"#),
        (json!({"includes": "a", "excludes": ["a.b", "a.d"]}), r#"{"a":{"c":{}}}"#),
        (json!({"excludes": ["a", "l.*"]}), r#"{"n":1.50,"l":[{},{},3]}"#),
        (json!("missing"), "{}"),
    ] {
        let kept = SourceFilter::from_json(&option).unwrap().apply(source);
        assert_eq!(String::from_utf8(kept).unwrap(), expected, "{option}");
    }
    assert!(SourceFilter::from_json(&json!({"only": "n"})).is_err());
}

#[test]
fn paths_follow_dotted_keys_and_arrays() {
    let source =
        json!({"a": [{"b": {"c": [1, [2]]}}, {"b.c": 3}], "a.b": {"c": 4}, "ab": {"c": 5}});
    assert_eq!(values_at(&source, "a.b.c"), [1, 2, 3, 4]);
}

proptest! {
    #[test]
    fn wildcards_match_as_a_regex_does(pattern in "[ab*]{0,6}", name in "[ab]{0,6}") {
        let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
        prop_assert_eq!(wildcard_match(&pattern, &name), regex.is_match(&name));
    }
}
