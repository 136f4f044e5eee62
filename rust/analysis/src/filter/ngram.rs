//! The `ngram` and `edge_ngram` filters. Grams keep the position and offsets of their token.

use super::StreamFilter;
use crate::error::Result;
use crate::grams::Grams;
use crate::options::PartOptions;
use crate::stream::Stream;
use crate::token::Token;

pub struct NgramFilter {
    grams: Grams,
    preserve_original: bool,
    from_back: bool,
}

impl NgramFilter {
    pub fn new(kind: &str, grams: Grams, options: &mut PartOptions) -> Result<Self> {
        let side = if kind == "edge_ngram" { options.string("side")? } else { None };
        let from_back = match side.as_deref() {
            None | Some("front") => false,
            Some("back") => true,
            Some(side) => {
                return Err(options.invalid(format!("[side] is front or back, not [{side}]")));
            }
        };
        Ok(Self { grams, preserve_original: options.flag("preserve_original", false)?, from_back })
    }
}

impl StreamFilter for NgramFilter {
    fn growth(&self) -> f64 {
        1.0 + if self.grams.edge { self.grams.sizes() } else { self.grams.weight() }
    }

    fn apply(&self, stream: &mut Stream, _: &str) {
        let turned = |text: &str| match self.from_back {
            true => text.chars().rev().collect(),
            false => text.to_owned(),
        };
        for token in std::mem::take(&mut stream.tokens) {
            let word = turned(&token.text);
            for span in self.grams.spans(&word) {
                if stream.is_full() {
                    return;
                }
                stream.tokens.push(Token { text: turned(&word[span]), ..token });
            }
            let is_gram = (self.grams.min..=self.grams.max).contains(&word.chars().count());
            stream.tokens.extend((self.preserve_original && !is_gram).then_some(token));
        }
    }
}
