//! The two string syntaxes.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{assert_refused, parse};

fn string(kind: &str, text: &str) -> Value {
    json!({kind: {"query": text, "fields": ["t"]}})
}

#[test]
fn query_strings() {
    for (text, expected) in [
        ("a B", "t:a t:b"),
        ("a AND b OR c", "+t:a +t:b t:c"),
        ("+a -b c", "+t:a -t:b t:c"),
        ("NOT a", "-t:a #*:*"),
        ("u:(a b)^2 k:X\\ y", "(u:a u:b)^2.0 k:X y"),
        ("\"a b\"~3", "t:\"a b\"~3"),
        ("Qu* q?x /A.c/ quick~1", "t:qu* t:q?x t:/a.c/ t:quick~1"),
        ("i:[1 TO 5} i:>=7", "i:[1 TO 4] i:[7 TO *]"),
        ("k:* _exists_:u", "_exists_:k _exists_:u"),
        ("o.\\*:1", "(o.a:1 | o.b:[1 TO 1])"),
        ("*:*", "*:*"),
        (" ", "MatchNoDocsQuery"),
    ] {
        assert_eq!(parse(&string("query_string", text)).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_bad_query_string_is_refused_with_its_position() {
    for (text, position) in
        [("a AND", 5), ("(a", 0), ("a)", 1), ("鱼 \"b", 2), ("a^", 1), ("i:[1 5]", 5), ("a\\", 1)]
    {
        let cause = format!("position {position}:");
        assert_refused(&string("query_string", text), "query_shard_exception", &cause);
    }
}

#[test]
fn simple_query_strings() {
    for (text, expected) in [
        ("a + b | c", "(+t:a +t:b) t:c"),
        ("a + (b | c)", "+t:a +(t:b t:c)"),
        ("\"a b\"~2 c* dog~1", "t:\"a b\"~2 t:c* t:dog~1"),
        ("((a \"b", "t:a t:b"),
    ] {
        assert_eq!(parse(&string("simple_query_string", text)).unwrap(), expected, "{text}");
    }
}

#[test]
fn no_string_panics_and_no_simple_one_is_refused() {
    let pieces: Vec<&str> = r#"a,鱼,é, , ,AND,OR,NOT,TO,i:,k:,1,+,-,!,|,(,),[,],{,},",/,\,\u,*,?,~,^,<,>,:"#.split(',').collect();
    let mut rng = Rng::with_seed(1);
    for _ in 0..10_000 {
        let text: String =
            (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Err(error) = parse(&string("query_string", &text)) {
            assert!(error.is_shard_failure(), "{text}: {error}");
        }
        assert!(parse(&string("simple_query_string", &text)).is_ok(), "{text}");
    }
}
