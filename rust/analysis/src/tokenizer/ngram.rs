//! The `ngram` and `edge_ngram` tokenizers.

use super::{Sink, Tokenizer};
use crate::budget::BYTE;
use crate::error::Result;
use crate::grams::Grams;
use crate::options::PartOptions;
use crate::token::TokenKind;
use crate::unicode::{LETTER, char_sets, is_space};

char_sets! {
    DIGIT = r"\p{Nd}";
    PUNCTUATION = r"\p{P}";
    SYMBOL = r"\p{S}";
}

pub struct NgramTokenizer {
    grams: Grams,
    /// What a gram may hold: anything, if both are empty.
    classes: Vec<fn(char) -> bool>,
    custom: String,
}

impl NgramTokenizer {
    pub fn new(grams: Grams, options: &mut PartOptions) -> Result<Self> {
        let given = options.string("custom_token_chars")?.filter(|chars| !chars.is_empty());
        let (mut classes, mut custom) = (Vec::<fn(char) -> bool>::new(), String::new());
        for name in options.list("token_chars")?.unwrap_or_default() {
            match name.to_lowercase().trim() {
                "letter" => classes.push(|c| LETTER.contains(c)),
                "digit" => classes.push(|c| DIGIT.contains(c)),
                "whitespace" => classes.push(is_space),
                "punctuation" => classes.push(|c| PUNCTUATION.contains(c)),
                "symbol" => classes.push(|c| SYMBOL.contains(c)),
                "custom" => {
                    custom = given.clone().ok_or_else(|| options.missing("custom_token_chars"))?;
                }
                _ => {
                    return Err(options.invalid(format!(
                        "[token_chars] takes letter, digit, whitespace, punctuation, symbol and \
                         custom, not [{name}]"
                    )));
                }
            }
        }
        Ok(Self { grams, classes, custom })
    }

    fn separates(&self, c: char) -> bool {
        let restricted = !self.classes.is_empty() || !self.custom.is_empty();
        restricted && !self.classes.iter().any(|class| class(c)) && !self.custom.contains(c)
    }
}

impl Tokenizer for NgramTokenizer {
    fn growth(&self) -> f64 {
        1.0 + self.grams.weight() / BYTE as f64
    }

    fn split(&self, text: &str, sink: &mut Sink) {
        let mut start = 0;
        for piece in text.split_inclusive(|c| self.separates(c)) {
            for span in self.grams.spans(piece.trim_end_matches(|c| self.separates(c))) {
                if sink.is_full() {
                    return;
                }
                sink.push(start + span.start..start + span.end, TokenKind::Word);
            }
            start += piece.len();
        }
    }
}
