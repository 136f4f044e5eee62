//! Analysis through its public interface.

mod chains;
mod chinese;
mod parts;
mod request;
mod settings;

use std::sync::Arc;

use serde_json::{Value, json};
use shoal_analysis::{Analyzer, Analyzers};

fn analyzer(definition: Value) -> Arc<Analyzer> {
    let settings = json!({"analysis": {"analyzer": {"it": definition}}});
    Analyzers::from_settings(&settings).unwrap().named("it").unwrap()
}

/// The terms, with `|` between them.
fn terms(analyzer: &Analyzer, text: &str) -> String {
    analyzer.tokens(text).into_iter().map(|token| token.text).collect::<Vec<_>>().join("|")
}

/// Each term as `term@position`, and `+length` if it spans several.
fn graph(analyzer: &Analyzer, text: &str) -> String {
    let tokens = analyzer.tokens(text).into_iter().map(|token| match token.position_length {
        1 => format!("{}@{}", token.text, token.position),
        length => format!("{}@{}+{length}", token.text, token.position),
    });
    tokens.collect::<Vec<_>>().join("|")
}

/// The terms and positions that would be indexed.
fn indexed(analyzer: &Analyzer, text: &str) -> Vec<(String, u32)> {
    let mut terms = Vec::new();
    let used = analyzer.for_each_term(text, |term, position| {
        terms.push((String::from_utf8(term.to_vec()).unwrap(), position));
    });
    assert!(terms.iter().all(|&(_, position)| position < used), "{text:?}");
    terms
}
