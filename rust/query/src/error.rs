//! Why a query was refused.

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
    /// The query does not suit a field's type, or a value does not: what `lenient` forgives.
    #[error("{0}")]
    Unsuitable(String),
    /// Likewise, for a date.
    #[error("{0}")]
    Date(String),
    /// The query cannot run on this index, or is past one of its limits.
    #[error("{0}")]
    Refused(String),
    /// A function gave no valid score for a document.
    #[error("{0}")]
    Unscorable(String),
}

impl Error {
    /// Elasticsearch's error type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "parsing_exception",
            Self::UnknownClause(_) => "x_content_parse_exception",
            Self::Argument(_) | Self::Unscorable(_) => "illegal_argument_exception",
            Self::Unsuitable(_) | Self::Refused(_) => "query_shard_exception",
            Self::Date(_) => "parse_exception",
        }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        400
    }

    /// Whether another index might accept the query. Elasticsearch reports such an error as the
    /// failure of a shard, and the others as the failure of the request.
    pub fn is_shard_failure(&self) -> bool {
        !matches!(self, Self::Malformed(_) | Self::UnknownClause(_) | Self::Argument(_))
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

pub type Result<T, E = Error> = std::result::Result<T, E>;
