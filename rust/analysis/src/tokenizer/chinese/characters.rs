//! A text as its characters, each at a position of its own, so that a phrase is a substring.
//!
//! Whatever stands between two characters becomes one separator, so 国人 is not in 中国，人民, and
//! one punctuation mark matches another. Writers differ on spaces around Latin words and numbers,
//! so those give no separator: `Mate 60 手机` has the characters of `Mate60手机`.

use std::ops::Range;

use super::Chinese;
use super::runs::{ACCENT, SPELLED, fold};
use crate::unicode::{HAN, char_sets};

/// The term for the spaces, punctuation and symbols between two characters.
pub const SEPARATOR: char = ' ';

char_sets! {
    /// Characters that choose a glyph or a line break, and do not divide a word.
    INVISIBLE = r"[\p{Variation_Selector}\u{AD}\u{200B}-\u{200D}\u{2060}\u{FEFF}]";
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Han,
    Letter,
    Digit,
}

#[inline]
fn class_of(c: char) -> Option<Class> {
    match c {
        '\u{4E00}'..='\u{9FFF}' => Some(Class::Han),
        _ if HAN.contains(c) => Some(Class::Han),
        _ if SPELLED.contains(c) && c.is_numeric() => Some(Class::Digit),
        _ if SPELLED.contains(c) || ACCENT.contains(c) => Some(Class::Letter),
        _ => None,
    }
}

/// Whether a term of [`Chinese::for_each_character`] is a separator or a symbol.
pub(crate) fn is_between(term: char) -> bool {
    class_of(term).is_none()
}

fn separates(before: Class, between: &str, after: Class) -> bool {
    let mut visible = between.chars().filter(|&c| !INVISIBLE.contains(c));
    if before == after {
        visible.next().is_some()
    } else {
        (before == Class::Han || after == Class::Han) && visible.any(|c| !c.is_whitespace())
    }
}

impl Chinese {
    /// Visits each term with its span and position, and returns how many positions there are.
    ///
    /// The symbols of a user word, such as those of `c++`, follow the separator at its position.
    /// Those that start or end the word always have one, even at an end of the text.
    #[inline]
    pub(crate) fn for_each_character(
        &self,
        text: &str,
        mut visit: impl FnMut(char, Range<usize>, u32),
    ) -> u32 {
        let mixed_words = self.dictionary.mixed_substrings(text);
        let symbols = mixed_words.iter().flat_map(|word| {
            let chars = text[word.clone()].char_indices().filter(|&(_, c)| is_between(c));
            chars.map(move |(at, c)| (c, word.start + at, word))
        });
        let mut symbols = symbols.peekable();
        let (mut position, mut end, mut previous) = (0, 0, None);
        let classed = text.char_indices().filter_map(|(at, c)| Some((at, Some((c, class_of(c)?)))));
        for (at, character) in classed.chain([(text.len(), None)]) {
            if end < at {
                let mut ahead = symbols.clone().take_while(|&(_, start, _)| start < at);
                let is_separated = previous
                    .zip(character)
                    .is_some_and(|(before, (_, after))| separates(before, &text[end..at], after))
                    || ahead.any(|(.., word)| word.start >= end || word.end <= at);
                if is_separated {
                    visit(SEPARATOR, end..at, position);
                }
                while let Some((symbol, start, _)) = symbols.next_if(|&(_, start, _)| start < at) {
                    if is_separated {
                        visit(fold(symbol), start..start + symbol.len_utf8(), position);
                    }
                }
                position += u32::from(is_separated);
            }
            let Some((c, class)) = character else { break };
            (end, previous) = (at + c.len_utf8(), Some(class));
            visit(if class == Class::Han { c } else { fold(c) }, at..end, position);
            position += 1;
        }
        position
    }
}
