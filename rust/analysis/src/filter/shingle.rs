//! The `shingle` filter: runs of neighbouring tokens joined into one.

use super::StreamFilter;
use crate::error::Result;
use crate::options::PartOptions;
use crate::settings::Limits;
use crate::stream::Stream;
use crate::token::{Token, TokenKind};

const MAX_SIZE: usize = 64;
/// The longest `token_separator` and `filler_token`.
const MAX_JOINER_BYTES: usize = 64;

pub struct Shingles {
    min: usize,
    max: usize,
    unigrams: bool,
    unigrams_if_no_shingles: bool,
    separator: String,
    filler: String,
}

impl Shingles {
    pub fn new(options: &mut PartOptions, limits: Limits) -> Result<Self> {
        let min = options.number("min_shingle_size", 2, 2)?;
        let max = options.number("max_shingle_size", 2, 2)?;
        let unigrams = options.flag("output_unigrams", true)?;
        if min > max {
            return Err(options.invalid("[min_shingle_size] is above [max_shingle_size]"));
        }
        if max > MAX_SIZE {
            return Err(options.invalid(format!("[max_shingle_size] is at most {MAX_SIZE}")));
        }
        let mut joiner = |key: &str, default: &str| match options.string(key)? {
            Some(text) if text.len() > MAX_JOINER_BYTES => {
                Err(options.invalid(format!("[{key}] has at most {MAX_JOINER_BYTES} bytes")))
            }
            text => Ok(text.unwrap_or(default.into())),
        };
        let (separator, filler) = (joiner("token_separator", " ")?, joiner("filler_token", "_")?);
        let spread = max - min + usize::from(unigrams);
        if spread > limits.shingle_diff {
            return Err(options.invalid(format!(
                "the sizes differ by {spread}, with one for [output_unigrams], but \
                 [index.max_shingle_diff] allows {}",
                limits.shingle_diff
            )));
        }
        Ok(Self {
            min,
            max,
            unigrams,
            unigrams_if_no_shingles: options.flag("output_unigrams_if_no_shingles", false)?,
            separator,
            filler,
        })
    }

    /// The tokens, with fillers in the empty positions. The flag is set for a real token.
    fn filled(&self, stream: &mut Stream, source: &str) -> Vec<(bool, Token)> {
        let mut slots = Vec::new();
        let mut used = 0;
        let fillers = |empty: u32, at: usize| {
            let filler = (false, Token::new(&self.filler, at, at, TokenKind::Shingle));
            std::iter::repeat_n(filler, (empty as usize).min(self.max - 1))
        };
        for token in stream.tokens.drain(..) {
            slots.extend(fillers(token.position.saturating_sub(used), token.start));
            used = token.position + 1;
            slots.push((true, token));
        }
        slots.extend(fillers(stream.positions.saturating_sub(used), source.len()));
        slots
    }
}

impl StreamFilter for Shingles {
    fn growth(&self) -> f64 {
        (3 * self.max * (self.max - self.min + 2)) as f64
    }

    fn apply(&self, stream: &mut Stream, source: &str) {
        let slots = self.filled(stream, source);
        let unigrams = self.unigrams || self.unigrams_if_no_shingles && slots.len() < self.min;
        stream.positions = 0;
        for (index, (is_real, first)) in slots.iter().enumerate() {
            let mut step = 1;
            if unigrams && *is_real {
                stream
                    .push(std::mem::take(&mut step), Token { position_length: 1, ..first.clone() });
            }
            for size in self.min..=self.max.min(slots.len() - index) {
                if stream.is_full() {
                    return;
                }
                let window = &slots[index..index + size];
                if window.iter().any(|(is_real, _)| *is_real) {
                    let words: Vec<&str> = window.iter().map(|(_, word)| &*word.text).collect();
                    let (text, end) = (words.join(&self.separator), window[size - 1].1.end);
                    let mut shingle = Token::new(text, first.start, end, TokenKind::Shingle);
                    shingle.position_length =
                        if unigrams { size } else { size - self.min + 1 } as u32;
                    stream.push(std::mem::take(&mut step), shingle);
                }
            }
        }
    }
}
