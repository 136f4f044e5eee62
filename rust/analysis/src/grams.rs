//! The n-grams of a word, for both the tokenizers and the filters of that name.

use std::ops::Range;

use crate::budget::TOKEN;
use crate::error::Result;
use crate::options::PartOptions;
use crate::settings::Limits;

pub struct Grams {
    pub min: usize,
    pub max: usize,
    /// Whether only those at the start count.
    pub edge: bool,
}

impl Grams {
    /// `kind` is `ngram` or `edge_ngram`.
    pub fn new(kind: &str, options: &mut PartOptions, limits: Limits) -> Result<Self> {
        let (min, max) = (options.number("min_gram", 1, 1)?, options.number("max_gram", 1, 2)?);
        let edge = kind == "edge_ngram";
        if min > max {
            return Err(options.invalid(format!("[min_gram] {min} is above [max_gram] {max}")));
        }
        if !edge && max - min > limits.ngram_diff {
            return Err(options.invalid(format!(
                "[max_gram] is {} above [min_gram], but [index.max_ngram_diff] allows {}",
                max - min,
                limits.ngram_diff
            )));
        }
        Ok(Self { min, max, edge })
    }

    /// How many may start at one character.
    pub fn sizes(&self) -> f64 {
        (self.max - self.min + 1) as f64
    }

    /// The most that the grams weigh for each byte of a word.
    pub fn weight(&self) -> f64 {
        (TOKEN + 4 * self.max) as f64 * if self.edge { 1.0 } else { self.sizes() }
    }

    /// The byte ranges of the grams of `word`, by start and then by length.
    pub fn spans(&self, word: &str) -> impl Iterator<Item = Range<usize>> {
        let fitting = (word.chars().count() + 1).saturating_sub(self.min);
        let starts = word.char_indices().take(if self.edge { 1 } else { fitting });
        starts.flat_map(move |(start, _)| {
            let chars = word[start..].char_indices().take(self.max).skip(self.min - 1);
            chars.map(move |(at, c)| start..start + at + c.len_utf8())
        })
    }
}
