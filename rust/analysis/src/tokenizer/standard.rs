//! The `standard` tokenizer. Words of plain ASCII are found with a table, and any word that
//! touches another character is left to [`first_token`], which knows every script.

use std::ops::Range;

use super::word_break::first_token;
use super::{Sink, Tokenizer};
use crate::token::TokenKind;
use crate::unicode::make_lowercase;

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const UNDERSCORE: u8 = 8;
const JOINS_LETTERS: u8 = 16;
const JOINS_DIGITS: u8 = 32;
/// Part of a longer character, or what may start a keycap emoji.
const OTHER: u8 = 64;
const LETTER: u8 = LOWER | UPPER;
const WORD: u8 = LETTER | DIGIT | UNDERSCORE;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b'_' => UNDERSCORE,
            b':' => JOINS_LETTERS,
            b',' | b';' => JOINS_DIGITS,
            b'.' | b'\'' => JOINS_LETTERS | JOINS_DIGITS,
            b'#' | b'*' | 0x80.. => OTHER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[derive(Clone, Copy)]
pub struct Standard {
    max_length: usize,
}

impl Standard {
    pub fn new(max_length: usize) -> Self {
        Self { max_length }
    }

    /// The whole standard analyzer in one loop. A word in lower case is not even copied.
    #[inline]
    pub fn for_each_lowercase(&self, text: &str, mut visit: impl FnMut(&[u8], u32)) -> u32 {
        let mut position = 0;
        let mut short = [0; 32];
        let mut long = String::new();
        self.scan(text, |span, kind, classes| {
            let mut term = &text.as_bytes()[span.clone()];
            if classes & (UPPER | OTHER) != 0 && kind != TokenKind::Ideographic {
                if classes & OTHER == 0 && span.len() <= 32 {
                    short[..span.len()].copy_from_slice(term);
                    short.make_ascii_lowercase();
                    term = &short[..span.len()];
                } else {
                    text[span].clone_into(&mut long);
                    make_lowercase(&mut long);
                    term = long.as_bytes();
                }
            }
            visit(term, position);
            position += 1;
        });
        position
    }

    /// Calls `found` with each token's span, its kind and the union of its bytes' classes.
    #[inline(always)]
    fn scan(&self, text: &str, mut found: impl FnMut(Range<usize>, TokenKind, u8)) {
        let bytes = text.as_bytes();
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            if CLASSES[byte as usize] & (WORD | OTHER) == 0 {
                at += 1;
                continue;
            }
            // An ideograph is a token, but for any mark after it. Those are none of these.
            if let [0xE5..=0xE9, _, _, ..0x80 | 0xE4..=0xE9, ..] = bytes[at..] {
                found(at..at + 3, TokenKind::Ideographic, OTHER);
                at += 3;
                continue;
            }
            let (length, kind, classes) = match self.ascii_word(&bytes[at..]) {
                Some((length, classes)) if classes & LETTER != 0 => {
                    (length, Some(TokenKind::Alphanumeric), classes)
                }
                Some((length, classes)) => {
                    (length, (classes & DIGIT != 0).then_some(TokenKind::Number), classes)
                }
                None => {
                    let (length, kind) = first_token(&text[at..], self.max_length);
                    (length, kind, OTHER)
                }
            };
            if let Some(kind) = kind {
                found(at..at + length, kind, classes);
            }
            at += length;
        }
    }

    /// The length and classes of the word that starts `bytes`, if ASCII alone decides them.
    #[inline(always)]
    fn ascii_word(&self, bytes: &[u8]) -> Option<(usize, u8)> {
        let bytes = &bytes[..bytes.len().min(self.max_length + 2)];
        let class = |at: usize| bytes.get(at).map_or(0, |&byte| CLASSES[byte as usize]);
        let (mut end, mut classes) = (0, 0);
        loop {
            let mut next = class(end);
            while next & WORD != 0 {
                classes |= next;
                end += 1;
                next = class(end);
            }
            if next == 0 {
                break;
            }
            let after = class(end + 1);
            if (next | after) & OTHER != 0 {
                return None;
            }
            let joined = if next & JOINS_LETTERS != 0 { LETTER } else { 0 };
            let before = class(end - 1);
            if before & joined != 0 && after & joined != 0
                || next & JOINS_DIGITS != 0 && before & after & DIGIT != 0
            {
                end += 1;
            } else {
                break;
            }
        }
        (end <= self.max_length).then_some((end, classes))
    }
}

impl Tokenizer for Standard {
    fn split(&self, text: &str, sink: &mut Sink) {
        self.scan(text, |span, kind, _| sink.push(span, kind));
    }

    fn as_standard(&self) -> Option<Standard> {
        Some(*self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn general(text: &str, max_length: usize) -> Vec<(Range<usize>, TokenKind)> {
        let (mut at, mut tokens) = (0, Vec::new());
        while at < text.len() {
            let (length, kind) = first_token(&text[at..], max_length);
            tokens.extend(kind.map(|kind| (at..at + length, kind)));
            at += length;
        }
        tokens
    }

    #[test]
    fn the_ascii_path_agrees_with_the_general_one() {
        let alphabet: Vec<char> =
            "aaabZZ019__..,;:''\"  -#*\n\téİ’中文\u{4DC0}\u{9FFF}カ\u{301}\u{200D}\u{FE0F}\u{20E3}😀"
                .chars()
                .collect();
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let letters = &alphabet[..random.usize(4..=alphabet.len())];
            let text: String = (0..random.usize(..50))
                .map(|_| match random.u8(..20) {
                    0 => random.char('\0'..='\x7F'),
                    _ => letters[random.usize(..letters.len())],
                })
                .collect();
            let standard = Standard::new([1, 3, 255, 255][random.usize(..4)]);
            let expected = general(&text, standard.max_length);

            let mut tokens = Vec::new();
            standard.scan(&text, |span, kind, _| tokens.push((span, kind)));
            assert_eq!(tokens, expected, "seed {seed}: {text:?}");

            let count = standard.for_each_lowercase(&text, |term, position| {
                let span = expected[position as usize].0.clone();
                let lower: String = text[span].chars().map(crate::unicode::lowercase).collect();
                assert_eq!(term, lower.as_bytes(), "seed {seed}: {text:?}");
            });
            assert_eq!(count as usize, expected.len());
        }
    }
}
