//! What can go wrong in a search.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_base::cancel::Stop;
use shoal_base::{ApiError, DateError, OptionError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Index(#[from] shoal_index::Error),
    #[error(transparent)]
    Query(#[from] shoal_query::Error),
    #[error(transparent)]
    Mapping(#[from] shoal_mapping::Error),
    /// An error that several shards have in common.
    #[error(transparent)]
    Shared(Arc<Error>),
    #[error(transparent)]
    Remote(#[from] Fault),
    /// Why a shard has no copy to search.
    #[error("{0}")]
    Unavailable(String),
    /// The search's timeout has passed.
    #[error("{}", Stop::timed_out())]
    TimedOut,
    /// The request cannot be carried out as it is written.
    #[error("{message}")]
    Invalid { kind: &'static str, message: String },
}

/// An error in the form in which one node sends it to another.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{reason}")]
pub struct Fault {
    pub node: String,
    pub kind: String,
    pub status: u16,
    pub reason: String,
}

impl Fault {
    pub fn of(error: &Error, node: &str) -> Self {
        let (kind, status, reason) = (error.kind().into(), error.status(), error.to_string());
        Self { node: node.into(), kind, status, reason }
    }
}

impl ApiError for Error {
    fn kind(&self) -> &str {
        match self {
            Self::Index(error) => error.kind(),
            Self::Query(error) => error.kind(),
            Self::Mapping(error) => error.kind(),
            Self::Shared(error) => error.kind(),
            Self::Remote(fault) => &fault.kind,
            Self::Unavailable(_) => "no_shard_available_action_exception",
            Self::TimedOut => "timeout_exception",
            Self::Invalid { kind, .. } => kind,
        }
    }

    fn status(&self) -> u16 {
        match self {
            Self::Index(error) => error.status(),
            Self::Query(error) => error.status(),
            Self::Mapping(error) => error.status(),
            Self::Shared(error) => error.status(),
            Self::Remote(fault) => fault.status,
            Self::Unavailable(_) => 503,
            Self::TimedOut => 408,
            Self::Invalid { .. } => 400,
        }
    }
}

impl Error {
    pub fn illegal_argument(message: impl Into<String>) -> Self {
        Self::Invalid { kind: "illegal_argument_exception", message: message.into() }
    }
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

/// Returns an illegal argument with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::illegal_argument(format!($($message)*)))
    };
}
pub(crate) use refuse;
