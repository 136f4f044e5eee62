//! The `cjk_width` and `cjk_bigram` filters.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

use super::{StreamFilter, TermFilter};
use crate::budget::TOKEN;
use crate::error::Result;
use crate::options::PartOptions;
use crate::stream::Stream;
use crate::token::{Token, TokenKind};
use crate::unicode::narrow;

pub struct Width;

impl TermFilter for Width {
    fn keeps(&self, token: &mut Token) -> bool {
        if !token.text.contains(|c| matches!(c, '\u{FF01}'..='\u{FF9F}')) {
            return true;
        }
        for c in std::mem::take(&mut token.text).chars() {
            if !matches!(c, '\u{FF65}'..='\u{FF9F}') {
                token.text.push(narrow(c));
                continue;
            }
            // Half-width katakana writes a voicing mark as a character of its own.
            let wide = c.nfkd().next().unwrap_or(c);
            let katakana = token.text.chars().next_back().filter(|c| matches!(c, 'ァ'..='ヽ'));
            let voiced = katakana.and_then(|before| compose(before, wide));
            if voiced.is_some() {
                token.text.pop();
            }
            token.text.push(voiced.unwrap_or(wide));
        }
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}

pub struct Bigrams {
    scripts: Vec<TokenKind>,
    unigrams: bool,
}

impl Bigrams {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let mut scripts = vec![
            ("han", TokenKind::Ideographic),
            ("hiragana", TokenKind::Hiragana),
            ("katakana", TokenKind::Katakana),
            ("hangul", TokenKind::Hangul),
        ];
        let ignored = options.list("ignored_scripts")?.unwrap_or_default();
        if let Some(other) = ignored.iter().find(|name| scripts.iter().all(|(s, _)| s != name)) {
            return Err(options.invalid(format!(
                "[ignored_scripts] takes han, hiragana, katakana and hangul, not [{other}]"
            )));
        }
        scripts.retain(|(script, _)| ignored.iter().all(|name| name != script));
        let scripts = scripts.into_iter().map(|(_, kind)| kind).collect();
        Ok(Self { scripts, unigrams: options.flag("output_unigrams", false)? })
    }

    /// Writes out a run of adjacent characters, each with its offsets.
    fn flush(&self, run: &mut Vec<(char, usize, usize)>, stream: &mut Stream) {
        for (index, &(c, start, end)) in run.iter().enumerate() {
            if stream.is_full() {
                break;
            }
            if self.unigrams || run.len() == 1 {
                stream.push(1, Token::new(c, start, end, TokenKind::Single));
            }
            if let Some(&(next, _, end)) = run.get(index + 1) {
                let mut pair =
                    Token::new(String::from_iter([c, next]), start, end, TokenKind::Double);
                pair.position_length += u32::from(self.unigrams);
                stream.push(u32::from(!self.unigrams), pair);
            }
        }
        run.clear();
    }
}

impl StreamFilter for Bigrams {
    fn growth(&self) -> f64 {
        2.0 * TOKEN as f64
    }

    fn apply(&self, stream: &mut Stream, source: &str) {
        stream.renumber(|tokens, stream| {
            let mut run = Vec::new();
            for (step, token) in tokens {
                if !stream.could_split(&token.text) {
                    return;
                }
                let paired = self.scripts.contains(&token.kind);
                if !paired || run.last().is_some_and(|&(_, _, end)| end != token.start) {
                    self.flush(&mut run, stream);
                }
                if !paired {
                    stream.push(step, token);
                    continue;
                }
                let offsets = token.char_offsets(source);
                run.extend(token.text.chars().enumerate().map(|(index, c)| match &offsets {
                    Some(offsets) => (c, offsets[index], offsets[index + 1]),
                    None => (c, token.start, token.end),
                }));
            }
            self.flush(&mut run, stream);
        });
    }
}
