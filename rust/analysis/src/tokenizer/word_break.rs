//! The standard tokenizer's rules for any script: the word boundaries of Unicode Standard Annex 29,
//! with whole runs of Thai and its neighbours, and emoji.

use unicode_segmentation::UnicodeSegmentation;

use crate::token::TokenKind;
use crate::unicode::{HAN, char_sets, utf16_prefix};

char_sets! {
    WORD = r"[\p{wb=ALetter}\p{wb=Hebrew_Letter}\p{wb=Numeric}\p{wb=Katakana}\p{wb=ExtendNumLet}]";
    LETTER = r"[\p{wb=ALetter}\p{wb=Hebrew_Letter}]";
    DIGIT = r"\p{wb=Numeric}";
    KATAKANA = r"\p{wb=Katakana}";
    HANGUL = r"[\p{Script=Hangul}&&\p{wb=ALetter}]";
    HIRAGANA = r"\p{Script=Hiragana}";
    /// What clings to the character before it.
    MARK = r"[\p{wb=Extend}\p{wb=Format}\p{wb=ZWJ}]";
    /// The letters of scripts that are written without spaces and need a dictionary to split.
    UNSPACED = r"[[\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}\p{Ahom}]&&[\p{L}\p{M}\u109E\u109F\u19DA\u19DE\u19DF\u1AA0-\u1AAD\uAA77-\uAA79\uAADE\uAADF\U0001173A-\U0001173F]]";
    PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]";
    FLAG_HALF = r"\p{wb=Regional_Indicator}";
}

/// The length and kind of the token that starts `text`, or with no kind, how much to skip.
/// A token is the longest that fits in `max_length` UTF-16 units.
pub fn first_token(text: &str, max_length: usize) -> (usize, Option<TokenKind>) {
    // No character takes more than three bytes for each unit. The window keeps a huge word linear.
    let window = &text[..text.ceil_char_boundary(3 * max_length + 4)];
    let (length, kind) = longest(window);
    if utf16_prefix(&text[..length], max_length).len() == length {
        return (length, kind);
    }
    match longest(utf16_prefix(text, max_length)) {
        // Nothing but connectors fit, and the last of them may yet start a word.
        (_, None) => {
            let underscores = text.len() - text.trim_start_matches('_').len();
            (text.ceil_char_boundary(underscores.saturating_sub(max_length).max(1)), None)
        }
        token => token,
    }
}

fn longest(text: &str) -> (usize, Option<TokenKind>) {
    let Some(first) = text.chars().next() else { return (0, None) };
    let width = first.len_utf8();
    let segment = || text.split_word_bounds().next().unwrap_or(text);
    let run = |belongs: &dyn Fn(char) -> bool| {
        text.len() - text[width..].trim_start_matches(belongs).len()
    };
    if let Some(length) = keycap(text).filter(|&length| length >= segment().len()) {
        (length, Some(TokenKind::Emoji))
    } else if WORD.contains(first) {
        let word = before_joined_picture(segment());
        let alone = emoji(text) == Some(word.len());
        (word.len(), if alone { Some(TokenKind::Emoji) } else { word_kind(word) })
    } else if HAN.contains(first) {
        (run(&|c| MARK.contains(c)), Some(TokenKind::Ideographic))
    } else if HIRAGANA.contains(first) {
        (run(&|c| MARK.contains(c)), Some(TokenKind::Hiragana))
    } else if UNSPACED.contains(first) {
        (run(&|c| UNSPACED.contains(c) || MARK.contains(c)), Some(TokenKind::SoutheastAsian))
    } else if let Some(length) = emoji(text) {
        (length, Some(TokenKind::Emoji))
    } else if FLAG_HALF.contains(first) && segment()[width..].contains(|c| FLAG_HALF.contains(c)) {
        (segment().len(), Some(TokenKind::Emoji))
    } else {
        (width, None)
    }
}

/// Pictures with their marks, and joiners between them. A selector of the picture form ends one,
/// and a selector of the text form is no part of it.
fn emoji(text: &str) -> Option<usize> {
    const JOINER: char = '\u{200D}';
    let is_mark = |c| MARK.contains(c) && !matches!(c, '\u{FE0E}' | '\u{FE0F}');
    let (mut rest, mut length) = (text, None);
    loop {
        let picture = rest.trim_start_matches(JOINER);
        let Some(after) = picture.strip_prefix(|c| PICTURE.contains(c)) else { return length };
        rest = after.trim_start_matches(is_mark);
        let is_skin_tone = picture.starts_with(|c| MARK.contains(c));
        rest = rest.strip_prefix('\u{FE0F}').filter(|_| !is_skin_tone).unwrap_or(rest);
        let end = text.len() - rest.len();
        length = Some(end);
        if !text[..end].ends_with(JOINER) && !rest.starts_with(JOINER) {
            return length;
        }
    }
}

fn keycap(text: &str) -> Option<usize> {
    let rest = text.strip_prefix(|c| matches!(c, '0'..='9' | '#' | '*'))?;
    let rest = rest.strip_prefix('\u{FE0F}').unwrap_or(rest).strip_prefix('\u{20E3}')?;
    Some(text.len() - rest.trim_start_matches(|c| MARK.contains(c)).len())
}

/// Unicode keeps a picture with the joiner before it, even at the end of a word. Lucene does not.
fn before_joined_picture(word: &str) -> &str {
    let is_picture = |c| PICTURE.contains(c) && !WORD.contains(c) && !MARK.contains(c);
    &word[..word.find(is_picture).unwrap_or(word.len())]
}

fn word_kind(word: &str) -> Option<TokenKind> {
    let bases = || word.chars().filter(|&c| !MARK.contains(c));
    if bases().all(|c| HANGUL.contains(c)) {
        Some(TokenKind::Hangul)
    } else if bases().all(|c| KATAKANA.contains(c)) {
        Some(TokenKind::Katakana)
    } else if bases().any(|c| LETTER.contains(c) || KATAKANA.contains(c)) {
        Some(TokenKind::Alphanumeric)
    } else {
        bases().any(|c| DIGIT.contains(c)).then_some(TokenKind::Number)
    }
}
