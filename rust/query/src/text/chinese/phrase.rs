//! A Chinese phrase: its characters in a row, however a text was cut into words.
//!
//! The phrase of its words is looked for as well where it can match more: with slop, which it
//! counts in words, and where a token filter gives synonyms or stems.

use std::ops::Range;

use shoal_analysis::{Substrings, Token, TokenKind};

use super::{ChineseField, is_han, is_separator, sum};
use crate::text::graph::{Graph, Word};
use crate::text::words::Builder;
use crate::text::{Mode, best_of};
use crate::{
    BoolQuery, InnerTerm, MAX_TERMS, MultiPhraseQuery, Query, Result, Slot, too_many_terms,
};

/// With more wordings than this, synonyms are found only where they are cut as in their rules.
const MAX_SPELLED_OUT: usize = 32;

impl Builder<'_, '_> {
    pub(in crate::text) fn chinese_phrase(
        &mut self,
        chinese: Substrings,
        text: &str,
        words: Vec<Word>,
        mode: Mode,
    ) -> Result<Option<Query>> {
        let (target, slop) = (self.fields[0].0, self.options.slop);
        let field = ChineseField::of(target).expect("a phrase is built for one field at a time");
        let (characters, spans) = (chinese.characters(text), chinese.whole_spans(text));
        // Several stop words may be pieces of other words, as 的 and 是 are in 目的是.
        if words.is_empty() && (spans.len() < 2 || !field.field.positions) {
            return Ok(self.options.zero_terms.clone());
        }
        if !field.field.positions {
            return self.words(words, mode, true, slop).map(Some);
        }
        self.parser.count_clause()?;
        let is_rewritten = words.iter().any(|word| {
            chinese.may_rewrite_to(&word.text()) || field.indexed.may_rewrite_to(&word.text())
        });
        let mut wordings = Vec::from_iter(field.substring(&characters));
        wordings
            .extend(without_spaces(&characters, text).and_then(|closed| field.substring(&closed)));
        if is_rewritten && chinese.makes_graphs() {
            let graph = Graph::new(words.clone());
            let mut paths = graph.paths(graph.whole()).unwrap_or_default();
            paths.retain(|path| path.iter().any(|word| !text.contains(&*word.text())));
            wordings.extend(self.spelled_out(&paths, 1.0));
        }
        if slop > 0 && spans.len() > 1 {
            wordings.push(field.sloppy(&characters, &spans, slop)?);
        }
        let by_characters = best_of(wordings, 0.0).unwrap_or(Query::None);
        if words.is_empty() {
            return Ok(Some(by_characters));
        }
        let has_han_ends =
            [characters.first(), characters.last()].into_iter().flatten().all(is_han);
        if let [_] = spans[..] {
            if has_han_ends && !is_rewritten {
                // The word's own query finds it in every place.
                return self.words(words, Mode::Phrase, true, slop).map(Some);
            }
            let by_words =
                self.words(words, if has_han_ends { Mode::Phrase } else { mode }, true, slop)?;
            return Ok(Some(sum(vec![by_words, by_characters.boosted(InnerTerm::CHANCE)])));
        }
        Ok(Some(if is_rewritten || slop > 0 {
            sum(vec![self.words(words, mode, true, slop)?, by_characters])
        } else if has_han_ends {
            by_characters
        } else {
            // 8年 is found in 1998年 too, but ranks higher where it is whole.
            let should = vec![self.words(words, mode, true, slop)?];
            let both = Query::Bool(BoolQuery {
                must: vec![by_characters],
                should,
                ..BoolQuery::default()
            });
            Query::dis_max(vec![both], 0.0)
        }))
    }

    /// The queries for the characters of those paths whose words follow each other.
    pub(in crate::text) fn spelled_out(&self, paths: &[Vec<Word>], boost: f32) -> Vec<Query> {
        let is_unbroken = |path: &&Vec<Word>| {
            path.len() > 1
                && path
                    .iter()
                    .zip(0..)
                    .all(|(word, at)| word.position == at && word.inner_lookup.is_some())
        };
        let mut queries = Vec::new();
        for path in paths.iter().filter(is_unbroken).take(MAX_SPELLED_OUT) {
            let text = path.iter().map(Word::text).collect::<Vec<_>>().join(" ");
            for field in self.fields.iter().filter_map(|&(target, _)| ChineseField::of(target)) {
                let characters = field.indexed.characters(&text);
                let characters = without_spaces(&characters, &text).unwrap_or(characters);
                queries.extend(field.substring(&characters).map(|query| query.boosted(boost)));
            }
        }
        queries
    }
}

impl ChineseField<'_> {
    /// The query for the words at `spans`, each unbroken, with `slop` counted in characters.
    fn sloppy(self, characters: &[Token], spans: &[Range<usize>], slop: u32) -> Result<Query> {
        if spans.len() > MAX_TERMS {
            return Err(too_many_terms());
        }
        let (mut slots, mut previous) = (Vec::new(), None);
        for (character, position) in
            characters.iter().filter(|token| token.kind != TokenKind::Separator).zip(0..)
        {
            let word = spans.partition_point(|span| span.end <= character.start);
            let attached = previous == Some((word, character.position.wrapping_sub(1)));
            slots.push(Slot {
                position,
                terms: vec![character.text.clone().into_bytes()],
                attached,
            });
            previous = Some((word, character.position));
        }
        if slots.is_empty() {
            return Ok(Query::None);
        }
        Ok(Query::MultiPhrase(Box::new(MultiPhraseQuery {
            field: self.companion(Substrings::CHARACTERS),
            wordings: vec![slots],
            per_opening: 1,
            slop,
            max_expansions: None,
            similarity: self.similarity(),
        })))
    }
}

/// The characters without the spaces between Han words, if there are any. People type such spaces
/// in queries, and seldom in texts.
fn without_spaces(characters: &[Token], text: &str) -> Option<Vec<Token>> {
    let is_space = |at: usize| {
        let token = &characters[at];
        is_separator(token)
            && characters.get(at + 1).is_some_and(is_han)
            && text.get(token.start..token.end).is_some_and(|between| between.trim().is_empty())
    };
    (0..characters.len()).any(is_space).then(|| {
        (0..characters.len()).filter(|&at| !is_space(at)).map(|at| characters[at].clone()).collect()
    })
}
