//! The runs of a text: of Han characters, and of other letters and digits.

use std::ops::Range;

use crate::tokenizer::DEFAULT_MAX_TOKEN_LENGTH;
use crate::unicode::{HAN, char_sets, lowercase, narrow};

char_sets! {
    pub SPELLED = r"[\p{L}\p{N}--\p{Script=Han}]";
    pub ACCENT = r"[\p{M}--\p{Variation_Selector}]";
}

pub fn fold(c: char) -> char {
    lowercase(narrow(c))
}

/// `word` in lower case and narrow forms. `buffer` holds it unless it is all Han.
#[inline]
pub fn folded<'a>(word: &'a str, buffer: &'a mut String) -> &'a str {
    // In UTF-8, these bytes start or continue U+3000 to U+9FFF, which folding leaves alone.
    if word.bytes().all(|byte| matches!(byte, 0x80..=0xBF | 0xE3..=0xE9)) {
        return word;
    }
    buffer.clear();
    buffer.extend(word.chars().map(fold));
    buffer
}

#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Han,
    /// One word of other letters and digits.
    Spelled,
}

/// The runs in `text[span]`, in order.
pub fn runs(text: &str, span: Range<usize>) -> impl Iterator<Item = (Script, Range<usize>)> {
    let mut at = span.start;
    std::iter::from_fn(move || {
        at += text[at..span.end].find(|c| HAN.contains(c) || SPELLED.contains(c))?;
        let rest = &text[at..span.end];
        let (script, length) = match rest.find(|c| !HAN.contains(c)) {
            Some(0) => (Script::Spelled, spelled_word(rest).len()),
            end => (Script::Han, end.unwrap_or(rest.len())),
        };
        at += length;
        Some((script, at - length..at))
    })
}

/// The letters and digits that start `text`, with any point that stands between two digits.
pub fn spelled_word(text: &str) -> &str {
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
pub fn for_each_part(word: &str, mut visit: impl FnMut(Range<usize>)) {
    let mut start = 0;
    for (at, point) in word.match_indices(|c| narrow(c) == '.') {
        visit(start..at);
        start = at + point.len();
    }
    if start > 0 && start < word.len() {
        visit(start..word.len());
    }
}
