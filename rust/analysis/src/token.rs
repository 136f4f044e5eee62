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
#[derive(Clone, Debug, Default)]
pub(crate) struct Stream {
    pub tokens: Vec<Token>,
    /// How many positions the text takes, with those of tokens that were removed.
    pub positions: u32,
}
