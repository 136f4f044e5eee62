//! Text queries on a field that indexes inner words and characters: see [`Substrings`].
//!
//! `words` looks for each word of a query wherever a text has it, and `phrase` for its characters.

mod phrase;
mod words;

use shoal_analysis::{Analyzer, SEPARATOR, Substrings, Token, TokenKind};
use shoal_mapping::Similarity;

pub(super) use self::words::InnerLookup;
use super::words::Builder;
use crate::field::Target;
use crate::{Field, PhraseQuery, Query, TermQuery};

/// A text field whose index analyzer has [`Substrings`].
#[derive(Clone, Copy)]
struct ChineseField<'a> {
    field: &'a shoal_mapping::Field,
    indexed: Substrings<'a>,
}

impl<'a> ChineseField<'a> {
    fn of(target: Target<'a>) -> Option<Self> {
        let Target::Field(field) = target else { return None };
        let indexed = field.analyzer.as_ref().filter(|_| field.indexed)?.substrings()?;
        Some(Self { field, indexed })
    }

    fn companion(self, suffix: &str) -> Field {
        [&self.field.name, suffix].concat().into()
    }

    fn similarity(self) -> Similarity {
        self.field.similarity
    }

    /// The query for these characters in a row, unless the field keeps no positions to tell.
    fn substring(self, characters: &[Token]) -> Option<Query> {
        let (field, similarity) = (self.companion(Substrings::CHARACTERS), self.similarity());
        // The last of a position's terms is a user word's symbol, if there is one.
        let places = characters.chunk_by(|a, b| a.position == b.position);
        let terms = places.map(|terms| terms[terms.len() - 1].text.clone().into_bytes());
        let mut terms: Vec<(u32, Vec<u8>)> = (0..).zip(terms).collect();
        match terms.len() {
            0 => None,
            1 => Some(Query::Term(TermQuery { field, term: terms.remove(0).1, similarity })),
            _ => self.field.positions.then_some(Query::Phrase(PhraseQuery {
                field,
                terms,
                similarity,
            })),
        }
    }
}

impl Builder<'_, '_> {
    /// The query's own analyzer, if both it and a field are Chinese. Any other analyzer was chosen
    /// for the terms that it gives, and those are looked for as they are.
    pub(super) fn chinese<'c>(&self, analyzer: Option<&'c Analyzer>) -> Option<Substrings<'c>> {
        let chinese = analyzer?.substrings()?;
        self.fields.iter().any(|&(target, _)| ChineseField::of(target).is_some()).then_some(chinese)
    }
}

fn is_han(character: &Token) -> bool {
    character.kind == TokenKind::Ideographic
}

fn is_separator(character: &Token) -> bool {
    character.text.starts_with(SEPARATOR)
}

/// The sum of `clauses`, as one clause that `minimum_should_match` does not look into.
fn sum(mut clauses: Vec<Query>) -> Query {
    if clauses.len() == 1 { clauses.remove(0) } else { Query::dis_max(clauses, 1.0) }
}
