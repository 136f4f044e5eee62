//! Why an aggregation was refused.

use shoal_base::{DateError, OptionError, Options};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Query(#[from] shoal_query::Error),
    #[error(transparent)]
    Search(#[from] shoal_search::Error),
    #[error(transparent)]
    Index(#[from] shoal_index::Error),
    #[error(transparent)]
    Mapping(#[from] shoal_mapping::Error),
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
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        Self::Query(error.into())
    }
}

impl From<DateError> for Error {
    fn from(error: DateError) -> Self {
        Self::Mapping(error.into())
    }
}

impl From<Error> for shoal_search::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Query(error) => return error.into(),
            Error::Search(error) => return error,
            Error::Index(error) => return error.into(),
            Error::Mapping(error) => return error.into(),
            Error::Malformed(_) => "parsing_exception",
            Error::Argument(_) => "illegal_argument_exception",
            Error::Misplaced(_) => "action_request_validation_exception",
            Error::TooManyBuckets(_) => "too_many_buckets_exception",
        };
        Self::Invalid { kind, message: error.to_string() }
    }
}

pub(crate) fn text_and_numbers() -> Error {
    Error::Argument(
        "a field holds text in one index and numbers in another, so its buckets cannot be merged"
            .into(),
    )
}

/// The error for a message of a later round that does not fit the question, or the request.
pub(crate) fn missing_reply() -> Error {
    shoal_search::Error::Unavailable("a shard did not answer a later round of [terms]".into())
        .into()
}

/// Returns an [`Error::Argument`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Argument(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// Refuses the first option that was not read.
pub(crate) fn finish(options: &Options) -> Result<()> {
    Ok(options.finish().map_err(|error| shoal_query::Error::UnknownClause(error.to_string()))?)
}
