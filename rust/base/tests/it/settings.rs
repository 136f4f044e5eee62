use std::collections::HashSet;

use serde_json::json;
use shoal_base::settings::{Reader, TABLE};

#[test]
fn no_setting_is_listed_twice() {
    let names: HashSet<&str> = TABLE.iter().map(|setting| setting.name).collect();
    assert_eq!(names.len(), TABLE.len());
}

#[test]
fn a_given_value_replaces_the_default() {
    let given = json!({"mapping": {"depth": {"limit": "3"}, "coerce": null}, "gc_deletes": "-1"});
    let settings = Reader(&given);
    assert_eq!(settings.get::<usize>("mapping.depth.limit").unwrap(), 3);
    assert!(settings.get::<bool>("mapping.coerce").unwrap());
    assert_eq!(settings.optional::<usize>("mapping.ignore_above").unwrap(), None);
    assert_eq!(settings.interval("gc_deletes").unwrap(), None);
    assert_eq!(settings.bytes("merge.policy.floor_segment").unwrap(), 2 << 20);
    assert_eq!(settings.list("query.default_field"), ["*"]);
}

#[test]
fn a_wrong_value_is_refused_by_the_name_of_its_setting() {
    let error = Reader(&json!({"max_terms_count": [1]})).get::<usize>("max_terms_count");
    assert!(error.unwrap_err().to_string().contains("[index.max_terms_count]"));
}
