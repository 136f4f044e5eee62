//! The `whitespace`, `letter` and `lowercase` tokenizers: runs of one class of characters.

use super::{DEFAULT_MAX_TOKEN_LENGTH, Sink, Tokenizer};
use crate::token::TokenKind;
use crate::unicode::{LETTER, is_space, make_lowercase};

pub struct Runs {
    belongs: fn(char) -> bool,
    max_length: usize,
    lowercase: bool,
}

impl Runs {
    pub fn between_spaces(max_length: usize) -> Self {
        Self { belongs: |c| !is_space(c), max_length, lowercase: false }
    }

    pub fn of_letters(lowercase: bool) -> Self {
        Self { belongs: |c| LETTER.contains(c), max_length: DEFAULT_MAX_TOKEN_LENGTH, lowercase }
    }
}

impl Tokenizer for Runs {
    fn split(&self, text: &str, sink: &mut Sink) {
        let mut term = String::new();
        let mut chars = text.char_indices();
        while let Some((start, first)) = chars.find(|&(_, c)| (self.belongs)(c)) {
            let (mut end, mut units) = (start + first.len_utf8(), first.len_utf16());
            while units < self.max_length
                && let Some((_, c)) = chars.next().filter(|&(_, c)| (self.belongs)(c))
            {
                end += c.len_utf8();
                units += c.len_utf16();
            }
            text[start..end].clone_into(&mut term);
            self.normalize(&mut term);
            sink.put(&term, start..end, TokenKind::Word, sink.positions());
        }
    }

    fn normalize(&self, term: &mut String) {
        if self.lowercase {
            make_lowercase(term);
        }
    }
}
