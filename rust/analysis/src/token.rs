//! What flows from a tokenizer through the filters.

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
    /// What stands between two of the characters of [`crate::Substrings`].
    Separator,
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
            Self::Separator => "<SEPARATOR>",
        }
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
