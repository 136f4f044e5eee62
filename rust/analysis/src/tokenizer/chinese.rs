//! The `jieba` and `jieba_search` tokenizers.
//!
//! Each run of Han characters is cut on its own, so a clause gives the same words wherever it
//! stands. Both tokenizers put the same words at the same positions, and `jieba_search` adds the
//! shorter words inside each one at that word's position. That is why a phrase cut by the first
//! matches a text indexed by the second.

use std::ops::Range;
use std::sync::Arc;

use super::dictionary::Dictionary;
use super::{DEFAULT_MAX_TOKEN_LENGTH, Sink, Tokenizer};
use crate::error::Result;
use crate::options::Options;
use crate::token::TokenKind;
use crate::unicode::{HAN, char_sets, lowercase, map_chars, narrow};

char_sets! {
    SPELLED = r"[\p{L}\p{N}--\p{Script=Han}]";
    ACCENT = r"[\p{M}--\p{Variation_Selector}]";
}

pub struct Chinese {
    dictionary: Arc<Dictionary>,
    inner_words: bool,
    hmm: bool,
    updateable: bool,
}

pub fn fold(c: char) -> char {
    lowercase(narrow(c))
}

impl Chinese {
    pub fn new(inner_words: bool, options: &mut Options) -> Result<Self> {
        Ok(Self {
            dictionary: Dictionary::shared(options)?,
            inner_words,
            hmm: options.flag("hmm", true)?,
            updateable: options.flag("updateable", false)?,
        })
    }

    /// Cuts `text[span]`. With a `position`, every token goes there, as parts of a longer word.
    fn cut(&self, text: &str, span: Range<usize>, position: Option<u32>, sink: &mut Sink) {
        let mut term = String::new();
        let mut at = span.start;
        while let Some(first) = text[at..span.end].chars().next() {
            let rest = &text[at..span.end];
            if HAN.contains(first) {
                let run = &rest[..rest.find(|c| !HAN.contains(c)).unwrap_or(rest.len())];
                self.cut_han(run, at, position, sink);
                at += run.len();
            } else if SPELLED.contains(first) {
                let word = spelled_word(rest);
                let position = position.unwrap_or(sink.positions());
                let mut put = |part: Range<usize>| {
                    term.clear();
                    term.extend(word[part.clone()].chars().map(fold));
                    sink.put(&term, at + part.start..at + part.end, TokenKind::Word, position);
                };
                put(0..word.len());
                if self.inner_words {
                    for_each_part(word, put);
                }
                at += word.len();
            } else {
                at += first.len_utf8();
            }
        }
    }

    fn cut_han(&self, run: &str, offset: usize, position: Option<u32>, sink: &mut Sink) {
        let jieba = self.dictionary.jieba();
        let words = if self.inner_words {
            let mut words = jieba.cut_for_search(run, self.hmm);
            words.sort_by_key(|word| (word.byte_start, std::cmp::Reverse(word.byte_end)));
            words
        } else {
            jieba.cut(run, self.hmm)
        };
        let (mut covered, mut current) = (0, 0);
        for word in words {
            if word.byte_end > covered {
                (covered, current) = (word.byte_end, position.unwrap_or(sink.positions()));
            }
            let span = offset + word.byte_start..offset + word.byte_end;
            sink.put(word.word, span, TokenKind::Word, current);
        }
    }
}

impl Tokenizer for Chinese {
    fn split(&self, text: &str, sink: &mut Sink) {
        let mut done = 0;
        for (span, word) in self.dictionary.mixed_words(text, |c| SPELLED.contains(c)) {
            self.cut(text, done..span.start, None, sink);
            let position = sink.positions();
            sink.put(word, span.clone(), TokenKind::Word, position);
            done = span.end;
            if self.inner_words && spelled_word(&text[span.clone()]).len() < span.len() {
                self.cut(text, span, Some(position), sink);
            }
        }
        self.cut(text, done..text.len(), None, sink);
    }

    fn normalize(&self, term: &mut String) {
        map_chars(term, fold);
    }

    fn is_updateable(&self) -> bool {
        self.updateable
    }
}

/// The letters and digits that start `text`, with any point that stands between two digits.
fn spelled_word(text: &str) -> &str {
    let is_digit = |c: char| narrow(c).is_ascii_digit();
    let end = text.char_indices().enumerate().find(|&(count, (at, c))| {
        let is_point = || {
            narrow(c) == '.'
                && text[..at].ends_with(is_digit)
                && text[at + c.len_utf8()..].starts_with(is_digit)
        };
        count == DEFAULT_MAX_TOKEN_LENGTH
            || !(SPELLED.contains(c) || ACCENT.contains(c) || is_point())
    });
    end.map_or(text, |(_, (at, _))| &text[..at])
}

/// Visits the parts of `v2.0` between its points, `v2` and `0`. A word without one has none.
fn for_each_part(word: &str, mut visit: impl FnMut(Range<usize>)) {
    let mut start = 0;
    for (at, point) in word.match_indices(|c| narrow(c) == '.') {
        visit(start..at);
        start = at + point.len();
    }
    if start > 0 && start < word.len() {
        visit(start..word.len());
    }
}
