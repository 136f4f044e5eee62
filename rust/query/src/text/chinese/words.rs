//! The words of a Chinese query, each found whole, as a part of a longer word, or by chance.

use std::rc::Rc;

use shoal_analysis::{Place, Substrings, Token, TokenKind};

use super::{ChineseField, is_han, sum};
use crate::limits::check_clauses;
use crate::text::graph::Word;
use crate::text::words::Builder;
use crate::text::{Mode, best_of};
use crate::{Error, InnerTerm, Query, Result, WordQuery};

/// Each character of a phrase takes a cursor in each segment.
const MAX_CHARACTERS: usize = 65_536;

/// What else finds a word, besides its own term among the whole and the inner words.
#[derive(Debug, Default)]
pub(crate) struct InnerLookup {
    /// Whether the word is one Han character that stands alone in the query, and so counts
    /// anywhere.
    is_lone_character: bool,
    /// One Han character that touches others may be a piece of a word that the dictionary lacks,
    /// so inside a text's words it counts only beside its neighbour. These are the two.
    pair: Vec<Token>,
    /// The inner words that `jieba_search` gives for it.
    parts: Vec<String>,
}

impl Builder<'_, '_> {
    pub(in crate::text) fn chinese_words(
        &self,
        chinese: Substrings,
        text: &str,
        mode: Mode,
    ) -> Result<Vec<Word>> {
        if text.chars().nth(MAX_CHARACTERS).is_some() {
            return Err(Error::Refused(format!(
                "a query on a Chinese field has {MAX_CHARACTERS} characters at most"
            )));
        }
        let tokens = chinese.whole_words(text);
        check_clauses(tokens.len())?;
        let count = tokens.chunk_by(|a, b| a.position == b.position).count();
        let required = match &self.options.minimum {
            _ if self.options.all_words || mode.is_phrase() => Some(count),
            minimum => minimum.as_ref().map(|minimum| minimum.of(count)),
        };
        // Where every word is required, a part of one cannot stand for it.
        let takes_parts =
            chinese.tokens_include(Place::Part) && required.is_none_or(|required| required < count);
        let inner = if takes_parts { chinese.inner_words(text) } else { Vec::new() };
        let has_single = tokens.iter().any(is_single);
        let characters = if has_single { chinese.characters(text) } else { Vec::new() };
        let mut words = Vec::with_capacity(tokens.len());
        for touching in tokens.chunk_by(|a, b| b.start <= a.end) {
            // If one word is enough, a longer word finds every text that holds it beside this one.
            let needs_pairs = required.is_some_and(|required| required > 1)
                || touching.iter().all(|token| is_single(token) || token.text.is_ascii());
            for token in touching {
                let mut inner_lookup =
                    InnerLookup { parts: parts_of(token, &inner), ..InnerLookup::default() };
                if let Some(at) = single_at(token, &characters) {
                    let pair = pair_at(at, &characters);
                    inner_lookup.is_lone_character = pair.is_none();
                    inner_lookup.pair = pair.filter(|_| needs_pairs).unwrap_or_default().to_vec();
                }
                let word = Word::new(&*token.text, token.position, token.position_length);
                words.push(Word { inner_lookup: Some(Rc::new(inner_lookup)), ..word });
            }
        }
        if !chinese.makes_graphs() {
            words.iter_mut().for_each(|word| word.length = 1);
        }
        Ok(words)
    }

    /// The query for the words at one position.
    pub(in crate::text) fn chinese_word(&mut self, words: &[Word], prefix: bool) -> Result<Query> {
        let is_blended = self.fields.len() > 1;
        let is_fuzzy =
            self.options.fuzziness.is_some_and(|fuzziness| fuzziness.edits(&words[0].text()) > 0);
        let is_expanded = words.len() == 1 && (prefix || is_fuzzy);
        // This also counts the clauses, and refuses a field that cannot be searched.
        let whole = self.whole_word(&mut words.to_vec(), prefix)?;
        let mut choices = Vec::from_iter((is_blended || is_expanded).then_some(whole));
        let mut extras = Vec::new();
        for &(target, boost) in self.fields {
            let Some(field) = ChineseField::of(target) else { continue };
            let boost = if is_blended { boost } else { 1.0 };
            choices.push(field.word(words, !is_blended).boosted(boost));
            for word in words {
                let spelled =
                    field.by_characters(word).map(|query| query.boosted(InnerTerm::CHANCE));
                extras.extend(spelled.map(|query| query.boosted(boost)));
            }
        }
        let lookups = words.iter().filter_map(|word| word.inner_lookup.as_deref());
        let parts: Vec<&String> = lookups.flat_map(|inner_lookup| &inner_lookup.parts).collect();
        for part in &parts {
            // Together they weigh less than the word itself does as a part of a longer one.
            let query = self.whole_word(&mut [Word::new(part.as_str(), 0, 1)], false)?;
            extras.push(query.boosted(InnerTerm::PART / parts.len() as f32));
        }
        extras.extend(best_of(choices, 0.0));
        Ok(sum(extras))
    }
}

impl ChineseField<'_> {
    fn word(self, words: &[Word], finds_whole: bool) -> Query {
        let mut terms: Vec<Vec<u8>> = words.iter().map(|word| word.term.clone()).collect();
        terms.sort_unstable();
        terms.dedup();
        let (field, mut inner) = (self.companion(Substrings::INNER_WORDS), Vec::new());
        // No inner word is one Han character, unless a filter made it so.
        let may_be_inner = |term: &&Vec<u8>| {
            let text = String::from_utf8_lossy(term);
            !is_one_han(&text) || self.indexed.may_rewrite_to(&text)
        };
        for (term, place) in terms
            .iter()
            .filter(may_be_inner)
            .flat_map(|term| Place::INNER.map(|place| (term, place)))
        {
            let is_repeated = self.indexed.tokens_include(place);
            // Without frequencies, nothing tells whether a text has the whole word as well.
            if self.field.freqs || !is_repeated {
                let (field, term) = (field.clone(), [term, &[place.suffix()][..]].concat());
                inner.push(InnerTerm { field, term, is_part: place == Place::Part, is_repeated });
            }
        }
        for word in words.iter().filter(|word| {
            word.inner_lookup.as_ref().is_some_and(|inner_lookup| inner_lookup.is_lone_character)
        }) {
            if !self.indexed.removes(&word.text()) {
                let (field, term) = (self.companion(Substrings::CHARACTERS), word.term.clone());
                inner.push(InnerTerm { field, term, is_part: false, is_repeated: false });
            }
        }
        let (field, similarity) = (self.field.name.clone(), self.similarity());
        Query::Word(Box::new(WordQuery { field, terms, finds_whole, inner, similarity }))
    }

    /// The query for a word in the places where only its characters show it.
    fn by_characters(self, word: &Word) -> Option<Query> {
        let (pair, text) = (&word.inner_lookup.as_ref()?.pair, word.text());
        if pair.is_empty() && !self.indexed.may_pass_over(&text) || self.indexed.removes(&text) {
            return None;
        }
        if pair.is_empty() {
            self.substring(&self.indexed.characters(&text))
        } else {
            self.substring(pair)
        }
    }
}

fn is_one_han(term: &str) -> bool {
    term.len() == 3 && term.starts_with(|c| matches!(c, '\u{4E00}'..='\u{9FFF}'))
}

fn is_single(token: &Token) -> bool {
    !token.text.is_ascii() && token.text.chars().nth(1).is_none()
}

/// Which of `characters` the token is, if it is one Han character of the query.
fn single_at(token: &Token, characters: &[Token]) -> Option<usize> {
    let at = characters.partition_point(|character| character.start < token.start);
    let character = characters.get(at).filter(|_| token.kind != TokenKind::Synonym)?;
    (is_han(character) && character.text == token.text).then_some(at)
}

/// The character with the one that touches it on the right, or else on the left.
fn pair_at(at: usize, characters: &[Token]) -> Option<&[Token]> {
    let pairs = [Some(at), at.checked_sub(1)]
        .into_iter()
        .filter_map(|first| characters.get(first?..first? + 2));
    pairs.into_iter().find(|pair| {
        pair[0].end == pair[1].start && pair.iter().all(|token| token.kind != TokenKind::Separator)
    })
}

/// The inner words of several characters in `token`. `inner` is in order of start.
fn parts_of(token: &Token, inner: &[(Token, Place)]) -> Vec<String> {
    let first = inner.partition_point(|(part, _)| part.start < token.start);
    let starting = inner[first..].iter().take_while(|(part, _)| part.start < token.end);
    let parts = starting.filter(|(part, place)| {
        *place != Place::Across
            && token.kind != TokenKind::Synonym
            && part.text.chars().nth(1).is_some()
    });
    let mut parts: Vec<String> = parts.map(|(part, _)| part.text.clone()).collect();
    parts.sort_unstable();
    parts.dedup();
    parts
}
