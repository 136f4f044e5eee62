//! Where sentences and words end, by rules that need no dictionary and no locale.

/// Byte offsets, ascending, from 0 to the length of the text.
pub(super) struct Boundaries(Vec<usize>);

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Digit,
    Han,
    Hiragana,
    Katakana,
    Space,
    LineEnd,
    /// A combining mark or joiner, which belongs to the character before it.
    Attached,
    Other,
}

fn class(c: char) -> Class {
    match c {
        '\n' | '\u{c}' | '\u{2028}' | '\u{2029}' => Class::LineEnd,
        '\u{300}'..='\u{36f}' | '\u{200c}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' => {
            Class::Attached
        }
        '\u{3005}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' => Class::Han,
        '\u{3041}'..='\u{309e}' => Class::Hiragana,
        '\u{30a1}'..='\u{30fa}' | '\u{30fc}'..='\u{30fe}' => Class::Katakana,
        _ if c.is_whitespace() => Class::Space,
        _ if c.is_numeric() => Class::Digit,
        _ if c.is_alphabetic() => Class::Letter,
        _ => Class::Other,
    }
}

fn ends_sentence(c: char) -> bool {
    matches!(c, '.' | '．' | '!' | '?' | '。' | '！' | '？' | '।' | '॥')
}

fn closes(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '}' | '”' | '’' | '»' | '）' | '」' | '』' | '》' | '】')
}

/// The length of the first sentence, with the closing marks and the spaces after it.
fn sentence(text: &str) -> usize {
    let mut rest = text;
    while let Some(at) = rest.find(|c| ends_sentence(c) || c == '\u{2029}') {
        if let Some(next) = rest[at..].strip_prefix('\u{2029}') {
            return text.len() - next.len();
        }
        let after = rest[at..].trim_start_matches(|c| ends_sentence(c) || closes(c));
        let only_periods =
            rest[at..rest.len() - after.len()].chars().all(|c| closes(c) || c == '.' || c == '．');
        rest = after.trim_start();
        // A period may end an abbreviation, unless what follows looks like a fresh start.
        let spaces = after.len() - rest.len();
        let goes_on = rest.starts_with(|c: char| c.is_lowercase() || c.is_numeric());
        if !only_periods || spaces > 1 || (spaces == 1 && !goes_on) {
            return text.len() - rest.len();
        }
    }
    text.len()
}

/// The length of the first word, run of spaces or other character.
fn word(text: &str) -> usize {
    use Class::*;
    let mut chars = text.char_indices().peekable();
    let Some((_, first)) = chars.next() else { return 0 };
    let mut last = if matches!(first, '$' | '#' | '.' | '£' | '€' | '¥')
        && chars.peek().is_some_and(|next| class(next.1) == Digit)
    {
        Digit
    } else {
        class(first)
    };
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map(|next| class(next.1));
        last = match (last, class(c), c) {
            (LineEnd, ..) => return at,
            (_, Attached, _) => last,
            (Letter | Digit, now @ (Letter | Digit), _) | (Space, now @ LineEnd, _) => now,
            (Letter, _, '-' | '_' | '\'' | '"' | '.' | '‐' | '–' | '—') if next == Some(Letter) => {
                last
            }
            (Digit, _, ',' | '\'' | '"' | '.') if next == Some(Digit) => last,
            (Digit, _, '%' | '&' | '¢' | '‰') => Other,
            (_, now, _) if now == last && now != Other => last,
            _ => return at,
        };
    }
    text.len()
}

impl Boundaries {
    pub fn sentences(text: &str) -> Self {
        Self::of(text, sentence)
    }

    pub fn words(text: &str) -> Self {
        Self::of(text, word)
    }

    fn of(text: &str, first: fn(&str) -> usize) -> Self {
        let next = |&at: &usize| (at < text.len()).then(|| at + first(&text[at..]));
        Self(std::iter::successors(Some(0), next).collect())
    }

    /// The last boundary at or before `offset`.
    pub fn floor(&self, offset: usize) -> usize {
        self.0[self.0.partition_point(|&boundary| boundary <= offset) - 1]
    }

    /// The first boundary after `offset`, or the end of the text.
    pub fn after(&self, offset: usize) -> usize {
        self.0[self.0.partition_point(|&boundary| boundary <= offset).min(self.0.len() - 1)]
    }
}

/// The offset `characters` further on, or the end of the text.
pub(super) fn forward(text: &str, offset: usize, characters: usize) -> usize {
    text[offset..].char_indices().nth(characters).map_or(text.len(), |(at, _)| offset + at)
}

/// The offset `characters` further back, or 0.
pub(super) fn back(text: &str, offset: usize, characters: usize) -> usize {
    text[..offset].char_indices().rev().take(characters).last().map_or(offset, |(at, _)| at)
}
