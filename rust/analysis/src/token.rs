//! What flows from a tokenizer through the filters.

use crate::budget::{TOKEN, weight};

/// One term, with its place in the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Token {
    pub text: String,
    /// Tokens are the edges of a graph: this one leads from node `position` to node
    /// `position + position_length`.
    pub position: u32,
    pub position_length: u32,
    /// UTF-8 offsets in the text as it was before any character filter.
    pub start: usize,
    pub end: usize,
    pub kind: TokenKind,
    /// Whether stemmers must leave it alone.
    pub keyword: bool,
}

/// What made a token, or the script that it is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenKind {
    #[default]
    Word,
    Alphanumeric,
    Number,
    Ideographic,
    Hiragana,
    Katakana,
    Hangul,
    SoutheastAsian,
    Emoji,
    Single,
    Double,
    Shingle,
    Synonym,
}

impl TokenKind {
    /// The `type` that `_analyze` shows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Word => "word",
            Self::Alphanumeric => "<ALPHANUM>",
            Self::Number => "<NUM>",
            Self::Ideographic => "<IDEOGRAPHIC>",
            Self::Hiragana => "<HIRAGANA>",
            Self::Katakana => "<KATAKANA>",
            Self::Hangul => "<HANGUL>",
            Self::SoutheastAsian => "<SOUTHEAST_ASIAN>",
            Self::Emoji => "<EMOJI>",
            Self::Single => "<SINGLE>",
            Self::Double => "<DOUBLE>",
            Self::Shingle => "shingle",
            Self::Synonym => "SYNONYM",
        }
    }
}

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

impl Token {
    /// A token of one position that has yet to be given its place.
    pub(crate) fn new(text: impl Into<String>, start: usize, end: usize, kind: TokenKind) -> Self {
        Self {
            text: text.into(),
            position: 0,
            position_length: 1,
            start,
            end,
            kind,
            keyword: false,
        }
    }

    /// Where each character starts in `source`, and where the last one ends, if the term still has
    /// as many characters as the text that it came from.
    pub(crate) fn char_offsets(&self, source: &str) -> Option<Vec<usize>> {
        let starts =
            source.get(self.start..self.end)?.char_indices().map(|(at, _)| self.start + at);
        let offsets: Vec<usize> = starts.chain([self.end]).collect();
        (offsets.len() == self.text.chars().count() + 1).then_some(offsets)
    }
}
