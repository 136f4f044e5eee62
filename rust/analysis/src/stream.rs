//! The list of tokens that stream filters work on.

use shoal_base::cancel;

use crate::budget::{TOKEN, weight};
use crate::token::Token;

/// The tokens of one text, in order of position.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub tokens: Vec<Token>,
    /// How many positions the text takes, with those of tokens that were removed.
    pub positions: u32,
    /// The weight at which it is full. Its tokens are incomplete from then on.
    limit: usize,
    /// The weight of the first `weighed` tokens.
    weight: usize,
    weighed: usize,
}

impl Stream {
    pub fn new(tokens: Vec<Token>, positions: u32, limit: usize) -> Self {
        Self { tokens, positions, limit, weight: 0, weighed: 0 }
    }

    /// Weighs only the tokens that were added since the last call.
    pub fn is_full(&mut self) -> bool {
        cancel::check();
        let added = self.tokens.iter().skip(self.weighed).map(weight).sum();
        (self.weight, self.weighed) = (self.weight.saturating_add(added), self.tokens.len());
        self.weight >= self.limit
    }

    /// Whether a token for each byte of `text` would fit. If not, the stream is full.
    pub fn could_split(&mut self, text: &str) -> bool {
        if text.len() > self.limit / TOKEN {
            self.limit = 0;
        }
        !self.is_full()
    }

    /// Starts the count afresh for a filter, and gives its room unless the stream is full.
    pub fn next_stage(&mut self) -> Option<usize> {
        if self.limit < usize::MAX && self.is_full() {
            return None;
        }
        (self.weight, self.weighed) = (0, 0);
        Some(self.limit)
    }

    /// Takes out the tokens, each with its distance from the one before, for a filter that gives
    /// them new positions with [`Self::push`]. `refill` does that; empty positions at the end stay.
    pub fn renumber(&mut self, refill: impl FnOnce(Vec<(u32, Token)>, &mut Self)) {
        let mut used = 0;
        let steps = (self.tokens.drain(..))
            .map(|token| {
                let before = std::mem::replace(&mut used, token.position + 1);
                (used - before, token)
            })
            .collect();
        let trailing = self.positions.saturating_sub(used);
        self.positions = 0;
        refill(steps, self);
        self.positions += trailing;
    }

    /// Adds `token` at `step` positions after the last one.
    pub fn push(&mut self, step: u32, token: Token) {
        self.positions = (self.positions + step).max(1);
        self.tokens.push(Token { position: self.positions - 1, ..token });
    }
}
