//! Why an aggregation was refused.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Query(#[from] shoal_query::Error),
    #[error(transparent)]
    Search(#[from] shoal_search::Error),
    #[error(transparent)]
    Index(#[from] shoal_index::Error),
    /// The JSON does not have the shape of an aggregation.
    #[error("{0}")]
    Malformed(String),
    /// An option, or a field, does not suit the aggregation.
    #[error("{0}")]
    Argument(String),
    /// A pipeline aggregation is in the wrong place, or its path leads nowhere.
    #[error("{0}")]
    Misplaced(String),
    #[error(
        "the answer would have more than {0} buckets ([search.max_buckets]): ask for fewer, or \
         page through them with a [composite] aggregation"
    )]
    TooManyBuckets(usize),
    #[error(
        "aggregations need more than the {0} bytes of memory that they may use: narrow the query, \
         nest fewer levels, or page with a [composite] aggregation"
    )]
    TooMuchMemory(usize),
}

impl Error {
    /// Elasticsearch's name for this kind of error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Query(error) => error.kind(),
            Self::Search(error) => error.kind(),
            Self::Index(error) => error.kind(),
            Self::Malformed(_) => "parsing_exception",
            Self::Argument(_) => "illegal_argument_exception",
            Self::Misplaced(_) => "action_request_validation_exception",
            Self::TooManyBuckets(_) => "too_many_buckets_exception",
            Self::TooMuchMemory(_) => "circuit_breaking_exception",
        }
    }

    /// The HTTP status that reports it.
    pub fn status(&self) -> u16 {
        match self {
            Self::Query(error) => error.status(),
            Self::Search(error) => error.status(),
            Self::Index(error) => error.status(),
            Self::TooMuchMemory(_) => 429,
            _ => 400,
        }
    }
}

/// The mapping is only ever asked to read a date, a format, a zone or a point of the request.
impl From<shoal_mapping::Error> for Error {
    fn from(error: shoal_mapping::Error) -> Self {
        match error {
            shoal_mapping::Error::Date(reason) => shoal_query::Error::Date(reason).into(),
            other => Self::Argument(other.to_string()),
        }
    }
}

/// Returns an [`Error::Argument`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Argument(format!($($message)*)))
    };
}
pub(crate) use refuse;
