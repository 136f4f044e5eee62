//! Character properties, case and lengths as Lucene sees them.

use regex_syntax::hir::{Class, HirKind};

/// A set of characters: a bit for each of the first 65,536, and ranges for the rest.
pub struct CharSet {
    basic: Vec<u64>,
    ranges: Vec<(char, char)>,
}

impl CharSet {
    /// `class` is one of our own character classes, in the syntax of regular expressions.
    pub fn new(class: &str) -> Self {
        let parsed = regex_syntax::parse(class).expect("our own classes parse");
        let HirKind::Class(Class::Unicode(class)) = parsed.kind() else {
            unreachable!("{class} is not a class of several characters")
        };
        let ranges: Vec<_> = class.iter().map(|range| (range.start(), range.end())).collect();
        let mut basic = vec![0; 1024];
        for code in ranges.iter().flat_map(|&(low, high)| low as usize..=0xFFFF.min(high as usize))
        {
            basic[code / 64] |= 1 << (code % 64);
        }
        Self { basic, ranges }
    }

    #[inline]
    pub fn contains(&self, c: char) -> bool {
        if let Some(word) = self.basic.get(c as usize / 64) {
            return word >> (c as usize % 64) & 1 == 1;
        }
        let at = self.ranges.partition_point(|&(_, high)| high < c);
        self.ranges.get(at).is_some_and(|&(low, _)| low <= c)
    }
}

/// Declares sets that are built on first use.
macro_rules! char_sets {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $class:expr;)+) => {$(
        $(#[$doc])*
        $visibility static $name: std::sync::LazyLock<$crate::unicode::CharSet> =
            std::sync::LazyLock::new(|| $crate::unicode::CharSet::new($class));
    )+};
}
pub(crate) use char_sets;

char_sets! {
    pub LETTER = r"\p{L}";
    pub HAN = r"\p{Script=Han}";
}

/// Java's idea of a space, which leaves out the no-break ones.
pub fn is_space(c: char) -> bool {
    matches!(c, '\x1C'..='\x1F')
        || c.is_whitespace() && !matches!(c, '\u{85}' | '\u{A0}' | '\u{2007}' | '\u{202F}')
}

/// One character for one, whatever surrounds it: `İ` gives `i`, and a final `Σ` gives `σ`.
pub fn lowercase(c: char) -> char {
    match c {
        // The scripts of East Asia have no case, which the tables are slow to say.
        '\u{2E00}'..'\u{A640}' => c,
        _ => c.to_lowercase().next().unwrap_or(c),
    }
}

/// Applies `map` to each character, and allocates only if one changes.
pub fn map_chars(text: &mut String, map: impl Fn(char) -> char) {
    if text.chars().any(|c| map(c) != c) {
        *text = text.chars().map(map).collect();
    }
}

pub fn make_lowercase(text: &mut String) {
    if text.is_ascii() { text.make_ascii_lowercase() } else { map_chars(text, lowercase) }
}

/// The longest start of `text` that has at most `units` UTF-16 units, but at least one character.
pub fn utf16_prefix(text: &str, units: usize) -> &str {
    if text.len() <= units {
        return text;
    }
    let mut used = 0;
    let over = text.char_indices().find(|&(at, c)| {
        used += c.len_utf16();
        used > units && at > 0
    });
    over.map_or(text, |(at, _)| &text[..at])
}

/// The ASCII character that a full-width form stands for.
pub fn narrow(c: char) -> char {
    match c {
        '\u{FF01}'..='\u{FF5E}' => char::from((c as u32 - 0xFEE0) as u8),
        _ => c,
    }
}

pub fn utf16_len(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}
