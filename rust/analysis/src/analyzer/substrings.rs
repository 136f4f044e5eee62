//! What an analyzer with a Chinese tokenizer makes of a text, besides its tokens.

use std::ops::Range;

use super::Analyzer;
use crate::budget::weight;
use crate::char_filter::Rewritten;
use crate::stream::Stream;
use crate::token::{Token, TokenKind};
use crate::tokenizer::Sink;
use crate::tokenizer::chinese::{Chinese, Place, folded, is_between};
use crate::unicode::HAN;

/// The inner words and the characters of texts. Its field keeps each kind in a segment field of its
/// own, so term queries, aggregations and the field's statistics see only the analyzer's tokens.
///
/// An inner word is any word but a whole one, and goes through the token filters by itself.
/// Characters go through the character filters only.
#[derive(Clone, Copy)]
pub struct Substrings<'a> {
    analyzer: &'a Analyzer,
    tokenizer: &'a Chinese,
}

impl Analyzer {
    /// `None` unless the tokenizer is Chinese, and the index's analysis version is 2 or later.
    #[inline]
    pub fn substrings(&self) -> Option<Substrings<'_>> {
        Some(Substrings { analyzer: self, tokenizer: self.tokenizer.part.with_substrings()? })
    }
}

impl Substrings<'_> {
    /// These suffixes are appended to a field's name. No name has an empty part, so they cannot
    /// clash.
    pub const INNER_WORDS: &'static str = "..inner";
    pub const CHARACTERS: &'static str = "..characters";

    /// Whether the analyzer's own tokens include the words in that place.
    pub fn tokens_include(self, place: Place) -> bool {
        self.tokenizer.gives(place)
    }

    /// See [`Analyzer::makes_graphs`].
    pub fn makes_graphs(self) -> bool {
        self.analyzer.makes_graphs()
    }

    /// Does what [`Analyzer::for_each_term`] does, and gives `inner` each inner word.
    #[inline]
    pub fn for_each_term(
        self,
        text: &str,
        mut visit: impl FnMut(&[u8], u32),
        mut inner: impl FnMut(&[u8], Place),
    ) -> u32 {
        if self.analyzer.has_stream_filters() {
            for (token, place) in self.inner_words(text) {
                inner(token.text.as_bytes(), place);
            }
            return self.analyzer.for_each_term(text, visit);
        }
        // No filter looks at its neighbours, so one cut of the text serves both.
        let (rewritten, filters) = (self.rewritten(text), &self.analyzer.filters);
        let (mut buffer, mut token, mut positions) = (String::new(), Token::default(), 0);
        let text = rewritten.text();
        self.tokenizer.for_each_word(text, |span, place, position| {
            positions = position + 1;
            let mut term = folded(&text[span], &mut buffer);
            if !filters.is_empty() {
                term.clone_into(&mut token.text);
                token.keyword = false;
                if !filters.iter().all(|filter| filter.part.keeps(&mut token)) {
                    return;
                }
                term = &token.text;
            }
            if self.tokenizer.gives(place) {
                visit(term.as_bytes(), position);
            }
            if place != Place::Whole {
                inner(term.as_bytes(), place);
            }
        });
        positions
    }

    /// Calls `visit` with each character's term and position, and returns how many positions there are.
    #[inline]
    pub fn for_each_character(self, text: &str, mut visit: impl FnMut(&[u8], u32)) -> u32 {
        self.tokenizer.for_each_character(self.rewritten(text).text(), |term, _, position| {
            visit(term.encode_utf8(&mut [0; 4]).as_bytes(), position);
        })
    }

    /// The characters as tokens: of the kind `Ideographic`, `Alphanumeric`, or `Separator` for the
    /// rest.
    pub fn characters(self, text: &str) -> Vec<Token> {
        let (rewritten, mut tokens) = (self.rewritten(text), Vec::new());
        self.tokenizer.for_each_character(rewritten.text(), |term, span, position| {
            let kind = match term {
                _ if HAN.contains(term) => TokenKind::Ideographic,
                _ if is_between(term) => TokenKind::Separator,
                _ => TokenKind::Alphanumeric,
            };
            let (start, end) = rewritten.original_span(span.start, span.end);
            tokens.push(Token { position, ..Token::new(term, start, end, kind) });
        });
        tokens
    }

    /// The analyzer's tokens, without the inner words that `jieba_search` adds.
    pub fn whole_words(self, text: &str) -> Vec<Token> {
        self.whole_stream(text).tokens
    }

    /// Where the tokenizer finds whole words, whatever the token filters then do with them.
    pub fn whole_spans(self, text: &str) -> Vec<Range<usize>> {
        let (rewritten, mut spans) = (self.rewritten(text), Vec::new());
        self.tokenizer.for_each_whole_word(rewritten.text(), |span| {
            let (start, end) = rewritten.original_span(span.start, span.end);
            spans.push(start..end);
        });
        spans
    }

    /// What the filters make of each inner word, up to the budget. Positions mean nothing here.
    pub fn inner_words(self, text: &str) -> Vec<(Token, Place)> {
        self.inner_words_that_fit(text).0
    }

    pub(crate) fn inner_words_fit(self, text: &str) -> bool {
        self.inner_words_that_fit(text).1
    }

    fn inner_words_that_fit(self, text: &str) -> (Vec<(Token, Place)>, bool) {
        let (rewritten, mut words, mut room) =
            (self.rewritten(text), Vec::new(), self.analyzer.limit);
        let mut buffer = String::new();
        self.tokenizer.for_each_word(rewritten.text(), |span, place, _| {
            if place == Place::Whole || room == 0 {
                return;
            }
            let (start, end) = rewritten.original_span(span.start, span.end);
            let term = folded(&rewritten.text()[span], &mut buffer);
            let mut stream =
                Stream::new(vec![Token::new(term, start, end, TokenKind::Word)], 1, room);
            self.analyzer.filter(&mut stream, text);
            let used = if stream.is_full() { room } else { stream.tokens.iter().map(weight).sum() };
            room -= used;
            words.extend(stream.tokens.into_iter().map(|token| (token, place)));
        });
        (words, room > 0)
    }

    /// Whether a text may hold `term` where neither its tokens nor its inner words show it.
    pub fn may_pass_over(self, term: &str) -> bool {
        self.tokenizer.may_pass_over(term)
    }

    /// Whether the token filters may give `term` for other characters, as for a synonym or a stem.
    pub fn may_rewrite_to(self, term: &str) -> bool {
        self.analyzer.filters.iter().any(|filter| filter.part.may_rewrite_to(term))
    }

    /// Whether the token filters leave nothing of the word `term`.
    pub fn removes(self, term: &str) -> bool {
        let mut token = Token::new(term, 0, 0, TokenKind::Word);
        !self.analyzer.filters.iter().all(|filter| filter.part.keeps(&mut token))
    }

    fn rewritten(self, text: &str) -> Rewritten<'_> {
        Rewritten::new(text, &self.analyzer.char_filters, self.analyzer.limit)
    }

    fn whole_stream(self, text: &str) -> Stream {
        let split = |text: &str, sink: &mut Sink| self.tokenizer.split_whole_words(text, sink);
        let mut stream = self.analyzer.unfiltered(&self.rewritten(text), split);
        self.analyzer.filter(&mut stream, text);
        stream
    }

    /// The tokens of an analyzer that makes graphs. A synonym of several words must see them one
    /// after another, so the inner words join their whole words only after the filters.
    pub(crate) fn graph(self, text: &str) -> Stream {
        let mut stream = self.whole_stream(text);
        if !self.tokenizer.adds_inner_words {
            return stream;
        }
        let edge = |token: &Token| (token.start, token.position, token.position_length);
        let mut edges: Vec<_> = stream.tokens.iter().map(edge).collect();
        edges.sort_by_key(|&(start, ..)| start);
        edges.dedup_by_key(|&mut (start, ..)| start);
        for (token, place) in self.inner_words(text) {
            if self.tokenizer.gives(place) {
                let before = &edges[..edges.partition_point(|&(start, ..)| start <= token.start)];
                let (_, position, position_length) = before.last().copied().unwrap_or((0, 0, 1));
                stream.tokens.push(Token { position, position_length, ..token });
                stream.positions = stream.positions.max(1);
            }
        }
        stream.tokens.sort_by_key(|token| token.position);
        stream
    }
}
