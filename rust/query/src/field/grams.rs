//! Finds the candidates for a pattern among the n-grams of a `wildcard` field.
//!
//! The field indexes every run of one or two characters, and of three if they are all ASCII.

use shoal_mapping::Similarity;

use crate::pattern::{Pattern, Substrings};
use crate::{Candidates, Field, Query, TermQuery, TermSetQuery};

/// More n-grams of one text hardly narrow the candidates, and each costs a lookup.
const GRAMS_PER_TEXT: usize = 8;

/// A pattern's conditions past this many n-grams are left to the check of each value.
const GRAMS_PER_PATTERN: usize = 1024;

pub(super) fn candidates(pattern: &Pattern, grams: &Field) -> Candidates {
    if let Some(keywords) = pattern.keywords()
        && keywords.iter().all(|keyword| covering_grams(keyword) == [keyword])
    {
        return Candidates::Exactly(Query::TermSet(TermSetQuery {
            field: grams.clone(),
            terms: keywords.into_iter().map(Into::into).collect(),
        }));
    }
    let mut query = containing(&pattern.substrings(), grams, &mut 0);
    query.simplify(false);
    if query == Query::All { Candidates::Unknown } else { Candidates::Among(query) }
}

fn containing(substrings: &Substrings, field: &Field, used: &mut usize) -> Query {
    match substrings {
        Substrings::Text(_) if *used > GRAMS_PER_PATTERN => Query::All,
        Substrings::Text(text) => {
            let grams = covering_grams(text);
            let chosen = grams.iter().step_by(grams.len().div_ceil(GRAMS_PER_TEXT).max(1));
            *used += chosen.len();
            let term = |gram: &&str| {
                Query::Term(TermQuery {
                    field: field.clone(),
                    term: gram.as_bytes().into(),
                    similarity: Similarity::Boolean,
                })
            };
            all(chosen.map(term).collect())
        }
        Substrings::All(parts) => {
            all(parts.iter().map(|part| containing(part, field, used)).collect())
        }
        Substrings::Any(parts) => {
            let clauses: Vec<Query> =
                parts.iter().map(|part| containing(part, field, used)).collect();
            if clauses.contains(&Query::All) { Query::All } else { Query::any(clauses) }
        }
    }
}

fn all(mut clauses: Vec<Query>) -> Query {
    clauses.retain(|clause| *clause != Query::All);
    if clauses.is_empty() { Query::All } else { Query::all(clauses) }
}

/// The longest indexed n-gram at each character, until one reaches the end of the text.
fn covering_grams(text: &str) -> Vec<&str> {
    let mut grams = Vec::new();
    for (start, _) in text.char_indices() {
        let rest = &text[start..];
        let pair = &rest[..rest.char_indices().nth(2).map_or(rest.len(), |(end, _)| end)];
        let gram = rest.get(..3).filter(|triple| triple.is_ascii()).unwrap_or(pair);
        grams.push(gram);
        if gram.len() == rest.len() {
            break;
        }
    }
    grams
}
