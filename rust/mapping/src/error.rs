//! What can be wrong with a mapping, a document or a value.

use shoal_base::{ApiError, DateError, OptionError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Analysis(#[from] shoal_analysis::Error),
    /// A mapping that makes no sense in itself.
    #[error("{0}")]
    Mapping(String),
    /// A change that conflicts with the mapping, a limit that is passed, or a bad option.
    #[error("{0}")]
    Argument(String),
    #[error("{0}")]
    Document(String),
    #[error("[{field}] is not in the mapping, and [{object}] has dynamic set to strict")]
    Strict { object: String, field: String },
    #[error("{0}")]
    Date(String),
    /// A value in a query that its field cannot hold.
    #[error("{0}")]
    Query(String),
}

impl ApiError for Error {
    fn kind(&self) -> &str {
        match self {
            Self::Analysis(error) => error.kind(),
            Self::Mapping(_) => "mapper_parsing_exception",
            Self::Argument(_) => "illegal_argument_exception",
            Self::Document(_) => "document_parsing_exception",
            Self::Strict { .. } => "strict_dynamic_mapping_exception",
            Self::Date(_) => "parse_exception",
            Self::Query(_) => "query_shard_exception",
        }
    }
}

impl From<DateError> for Error {
    fn from(error: DateError) -> Self {
        match error {
            DateError::Argument(reason) => Self::Argument(reason),
            DateError::Parse(reason) => Self::Date(reason),
        }
    }
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        Self::Argument(error.to_string())
    }
}
