//! What can be wrong with analysis settings and requests.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {role} named [{name}]")]
    Unknown { role: &'static str, name: String },
    #[error("{owner}: {problem}")]
    Invalid { owner: String, problem: String },
    #[error("this index has analysis version {found}, but this shoal knows 1 to {newest}")]
    UnknownVersion { found: usize, newest: usize },
    #[error(
        "the text gives more than {limit} tokens: send less, or raise \
         [index.analyze.max_token_count]"
    )]
    TooManyTokens { limit: usize },
    #[error("the analyzer [{analyzer}] makes more than {} MB of tokens of a text of {bytes} bytes: \
         shorten the text, or have its parts add less", crate::budget::BUDGET >> 20)]
    TooMuch { analyzer: String, bytes: usize },
    #[error("_analyze {0}")]
    Request(String),
    #[error("_analyze has no option [{0}]")]
    RequestOption(String),
}

impl Error {
    /// Elasticsearch's name for this kind of error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::TooManyTokens { .. } => "illegal_state_exception",
            Self::Request(_) => "action_request_validation_exception",
            Self::RequestOption(_) => "x_content_parse_exception",
            _ => "illegal_argument_exception",
        }
    }

    /// The HTTP status that reports it.
    pub fn status(&self) -> u16 {
        400
    }
}
