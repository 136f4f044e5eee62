//! What can be wrong with a mapping, a document or a value.

pub type Result<T> = std::result::Result<T, Error>;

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

impl Error {
    /// Elasticsearch's name for this kind of error.
    pub fn kind(&self) -> &'static str {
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

    pub fn status(&self) -> u16 {
        400
    }
}

/// The start of a user's text, short enough for a message.
pub(crate) fn preview(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
