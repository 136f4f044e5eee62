use fst::{IntoStreamer, Set};

use super::*;

fn regexp(text: &str) -> Result<Pattern> {
    Pattern::regexp(text, &Operators::default(), false)
}

/// The definition of each operator, tried at every split of the text.
fn matches_slowly(syntax: &Syntax, text: &[char]) -> bool {
    let split = |first: &Syntax, rest: Syntax, from: usize| {
        (from..=text.len())
            .any(|at| matches_slowly(first, &text[..at]) && matches_slowly(&rest, &text[at..]))
    };
    match syntax {
        Syntax::Class(ranges) => {
            matches!(text, &[c] if ranges.iter().any(|range| (range.0..range.1).contains(&(c as u32))))
        }
        Syntax::AnyString => true,
        Syntax::Sequence(items) if items.is_empty() => text.is_empty(),
        Syntax::Sequence(items) => split(&items[0], Syntax::Sequence(items[1..].to_vec()), 0),
        Syntax::Union(items) => items.iter().any(|item| matches_slowly(item, text)),
        Syntax::Intersection(items) => items.iter().all(|item| matches_slowly(item, text)),
        Syntax::Complement(inner) => !matches_slowly(inner, text),
        Syntax::Repeat { min: 0, .. } if text.is_empty() => true,
        Syntax::Repeat { max: Some(0), .. } => false,
        Syntax::Repeat { inner, min, max } => {
            let rest = inner.clone().repeat(min.saturating_sub(1), max.map(|max| max - 1));
            split(inner, rest, usize::from(*min == 0))
        }
    }
}

fn holds(substrings: &Substrings, value: &str) -> bool {
    match substrings {
        Substrings::Text(text) => value.contains(text),
        Substrings::All(parts) => parts.iter().all(|part| holds(part, value)),
        Substrings::Any(parts) => parts.iter().any(|part| holds(part, value)),
    }
}

fn random_regexp(rng: &mut fastrand::Rng, depth: u32) -> String {
    let leaves = ["a", "é", "款", "😀", ".", ".*", "[a-é]", "[^款]", "#", "()", "\"aé\""];
    if depth == 0 {
        return rng.choice(leaves).unwrap().into();
    }
    let (a, b) = (random_regexp(rng, depth - 1), random_regexp(rng, depth - 1));
    match rng.u8(..9) {
        0 => format!("({a}|{b})"),
        1 => format!("({a}&{b})"),
        2 => format!("~({a})"),
        3 => format!("({a}){}", rng.choice(["*", "+", "?", "{2}", "{1,3}", "{2,}"]).unwrap()),
        4 => format!(".*{a}.*"),
        5 => a,
        _ => a + &b,
    }
}

#[test]
fn automata_and_substrings_agree_with_the_definition() {
    let mut values = vec![String::new()];
    for shorter in 0..21 {
        let stem = values[shorter].clone();
        values.extend("aé款😀".chars().map(|c| format!("{stem}{c}")));
    }
    values.sort();
    let dictionary = Set::from_iter(&values).unwrap();
    for seed in 0..500 {
        let text = random_regexp(&mut fastrand::Rng::with_seed(seed), 3);
        let pattern = regexp(&text).unwrap();
        let automaton = pattern.automaton(10_000).unwrap();
        let (substrings, keywords) = (pattern.substrings(), pattern.keywords());
        let walked = dictionary.search(&automaton).into_stream().into_strs().unwrap();
        for value in &values {
            let expected = matches_slowly(&pattern.syntax, &value.chars().collect::<Vec<_>>());
            assert_eq!(automaton.matches(value.as_bytes()), expected, "{text} on {value}");
            assert_eq!(walked.contains(value), expected, "{text} walking to {value}");
            assert!(!expected || holds(&substrings, value), "{text} loses {value}");
            if let Some(keywords) = &keywords {
                assert_eq!(keywords.iter().any(|word| value.contains(word)), expected, "{text}");
            }
        }
    }
}

#[test]
fn reads_lucene_syntax() {
    for (text, matching, others) in [
        ("<8-112>", "8 99 100 112 0009", "7 113 a 07"),
        ("<08-12>", "08 10 12", "8 008 13"),
        ("<0-10>", "0 00 7 10", "11"),
        (r"\d+\W\w", "12-a 1._", "12ab -a"),
        ("a~bc", "ac adc abbc", "abc"),
        ("@&~(ab.*)", "a ba", "ab abc"),
        (r#""a.b"\*"#, "a.b*", "axb* a.b"),
        ("^a$", "^a$", "a"),
    ] {
        let automaton = regexp(text).unwrap().automaton(10_000).unwrap();
        assert!(matching.split(' ').all(|term| automaton.matches(term.as_bytes())), "{text}");
        assert!(!others.split(' ').any(|term| automaton.matches(term.as_bytes())), "{text}");
    }
}

#[test]
fn refuses_bad_and_oversized_patterns() {
    let deep = ["(".repeat(5000), "~".repeat(5000), format!("a{}", "{1,2}".repeat(5000))];
    let bad = ["(a", "a)", "[a", "[b-a]", "a{2,1}", "a|", "<a-b>", "\"a", r"\q"];
    for text in deep.iter().map(String::as_str).chain(bad) {
        assert!(regexp(text).is_err(), "{text}");
    }
    for text in ["[ab]*a[ab]{30}", "a{2000000000}", "((a{99}){99}){99}"] {
        assert!(regexp(text).unwrap().automaton(1000).is_err(), "{text}");
    }
}

#[test]
fn fuzzy_closeness_counts_characters() {
    let fuzzy = |prefix_length, transpositions| Fuzzy {
        word: "还款项目".into(),
        edits: 1,
        prefix_length,
        transpositions,
    };
    let closeness = |fuzzy: Fuzzy, term: &str| fuzzy.automaton().closeness(term.as_bytes());
    assert_eq!(closeness(fuzzy(0, true), "款还项目"), Some(0.75));
    assert_eq!(closeness(fuzzy(0, false), "款还项目"), None);
    assert_eq!(closeness(fuzzy(1, true), "款还项目"), None);
    assert_eq!(closeness(fuzzy(9, true), "还款项目表"), Some(0.75));
}
