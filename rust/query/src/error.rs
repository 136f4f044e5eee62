//! Why a query was refused.

use shoal_base::{ApiError, DateError, OptionError};

/// A refused query. Each variant is one of Elasticsearch's error types.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The JSON does not have the shape of a query.
    #[error("{0}")]
    Malformed(String),
    /// A compound query holds a key that it does not know.
    #[error("{0}")]
    UnknownClause(String),
    /// An option has a value that it cannot take.
    #[error("{0}")]
    Argument(String),
    /// The query or a value does not suit a field's type. `lenient` ignores this error.
    #[error("{0}")]
    Unsuitable(String),
    /// A date does not suit its field. `lenient` ignores this too.
    #[error("{0}")]
    Date(String),
    /// The query cannot run on this index, or is past one of its limits.
    #[error("{0}")]
    Refused(String),
    /// The query is past this node's limit on clauses. That fails the whole request, or the nodes
    /// with more memory would give a part of the answer.
    #[error("{0}")]
    TooManyClauses(String),
    /// A function gave no valid score for a document.
    #[error("{0}")]
    Unscorable(String),
}

impl ApiError for Error {
    fn kind(&self) -> &str {
        match self {
            Self::Malformed(_) => "parsing_exception",
            Self::UnknownClause(_) => "x_content_parse_exception",
            Self::Argument(_) | Self::Unscorable(_) => "illegal_argument_exception",
            Self::Unsuitable(_) | Self::Refused(_) | Self::TooManyClauses(_) => {
                "query_shard_exception"
            }
            Self::Date(_) => "parse_exception",
        }
    }
}

impl Error {
    /// Whether another index might accept the query. Elasticsearch reports such an error as the
    /// failure of a shard, and the others as the failure of the request.
    pub fn is_shard_failure(&self) -> bool {
        !matches!(
            self,
            Self::Malformed(_)
                | Self::UnknownClause(_)
                | Self::Argument(_)
                | Self::TooManyClauses(_)
        )
    }
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        match error {
            OptionError::Malformed(reason) => Self::Malformed(reason),
            OptionError::Argument(reason) => Self::Argument(reason),
        }
    }
}

impl From<DateError> for Error {
    fn from(error: DateError) -> Self {
        shoal_mapping::Error::from(error).into()
    }
}

impl From<shoal_mapping::Error> for Error {
    fn from(error: shoal_mapping::Error) -> Self {
        match error {
            shoal_mapping::Error::Query(reason) => Self::Unsuitable(reason),
            shoal_mapping::Error::Date(reason) => Self::Date(reason),
            other => Self::Argument(other.to_string()),
        }
    }
}

impl From<shoal_analysis::Error> for Error {
    fn from(error: shoal_analysis::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
