//! The `asciifolding` filter. Most of it is Unicode's decomposition, less the accents.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{StreamFilter, TermFilter};
use crate::token::{Stream, Token};

/// Where a decomposition into ASCII counts: Latin letters, raised and lowered signs, enclosed
/// letters and numbers, ligatures and full-width forms.
const DECOMPOSED: &[RangeInclusive<char>] = &[
    'À'..='\u{24F}',
    '\u{1E00}'..='\u{1EFF}',
    '\u{2070}'..='\u{2094}',
    '\u{2460}'..='\u{24FF}',
    '\u{FB00}'..='\u{FB06}',
    '\u{FF01}'..='\u{FF5E}',
];

/// What no decomposition gives: an ASCII spelling, and the characters that take it.
#[rustfmt::skip]
const LOOKALIKES: &[(&str, &str)] = &[
    ("ss", "ß"),
];

static FOLDED: LazyLock<HashMap<char, String>> = LazyLock::new(|| {
    let decomposed = DECOMPOSED.iter().cloned().flatten().filter_map(|c| {
        let bare: String = c.nfkd().filter(|&part| !is_combining_mark(part)).collect();
        bare.is_ascii().then_some((c, bare))
    });
    let lookalikes = (LOOKALIKES.iter())
        .flat_map(|&(ascii, chars)| chars.chars().map(move |c| (c, ascii.to_owned())));
    decomposed.chain(lookalikes).collect()
});

pub struct AsciiFolding;

impl TermFilter for AsciiFolding {
    fn keeps(&self, token: &mut Token) -> bool {
        if !token.text.is_ascii() {
            let mut folded = String::with_capacity(token.text.len());
            for c in token.text.chars() {
                match FOLDED.get(&c) {
                    Some(ascii) => folded.push_str(ascii),
                    None => folded.push(c),
                }
            }
            token.text = folded;
        }
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}

/// With `preserve_original`: a token that changes is followed by what it was.
pub struct FoldedAndOriginal;

impl StreamFilter for FoldedAndOriginal {
    fn apply(&self, stream: &mut Stream, _: &str) {
        for original in std::mem::take(&mut stream.tokens) {
            let mut folded = original.clone();
            AsciiFolding.keeps(&mut folded);
            stream.tokens.extend((folded.text != original.text).then_some(folded));
            stream.tokens.push(original);
        }
    }

    fn normalizer(&self) -> Option<&dyn TermFilter> {
        Some(&AsciiFolding)
    }
}
