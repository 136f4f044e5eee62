//! What can be wrong with analysis settings and requests.

use shoal_base::{ApiError, OptionError};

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
    #[error("the analyzer [{analyzer}] cannot take a text of {bytes} bytes: in [{part}], {limit}")]
    Limit { analyzer: String, part: String, bytes: usize, limit: Limit },
    #[error(transparent)]
    Setting(#[from] OptionError),
    #[error("_analyze {0}")]
    Request(String),
    #[error("_analyze has no option [{0}]")]
    RequestOption(String),
}

/// Why one part of an analyzer cannot finish a text.
#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("the path has {found} levels, and may have {most}")]
    Levels { found: usize, most: usize },
    #[error(
        "the pattern backtracks too much: simplify its look-around and back references, or \
         shorten the text"
    )]
    Backtracking,
}

impl ApiError for Error {
    fn kind(&self) -> &str {
        match self {
            Self::TooManyTokens { .. } => "illegal_state_exception",
            Self::Request(_) => "action_request_validation_exception",
            Self::RequestOption(_) => "x_content_parse_exception",
            _ => "illegal_argument_exception",
        }
    }
}
