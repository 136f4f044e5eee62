//! What can go wrong in a search.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Index(#[from] shoal_index::Error),
    #[error(transparent)]
    Query(#[from] shoal_query::Error),
    /// The request cannot be carried out as it is written.
    #[error("{message}")]
    Invalid { kind: &'static str, message: String },
}

impl Error {
    /// Elasticsearch's name for this kind of error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Index(error) => error.kind(),
            Self::Query(error) => error.kind(),
            Self::Invalid { kind, .. } => kind,
        }
    }

    /// The HTTP status that reports it.
    pub fn status(&self) -> u16 {
        match self {
            Self::Index(error) => error.status(),
            Self::Query(error) => error.status(),
            Self::Invalid { .. } => 400,
        }
    }
}
