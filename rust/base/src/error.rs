//! What the errors of all crates have in common, and the errors of this one.

/// An error that a client can be told about, in Elasticsearch's terms. Its text is the reason.
pub trait ApiError: std::error::Error {
    /// Elasticsearch's error type, such as `illegal_argument_exception`.
    fn kind(&self) -> &str;

    /// The HTTP status that reports the error. Most errors are the request's fault.
    fn status(&self) -> u16 {
        400
    }
}

/// Why [`Options`](crate::Options) refused an object.
#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    /// An option is missing or unknown, or is the wrong kind of JSON value.
    #[error("{0}")]
    Malformed(String),
    /// An option has a value that it cannot take.
    #[error("{0}")]
    Argument(String),
}

impl ApiError for OptionError {
    fn kind(&self) -> &str {
        match self {
            Self::Malformed(_) => "parsing_exception",
            Self::Argument(_) => "illegal_argument_exception",
        }
    }
}

/// Why a date, or something that describes dates, could not be read.
#[derive(Debug, thiserror::Error)]
pub enum DateError {
    /// A format, a time zone, a calendar unit or a duration is wrong.
    #[error("{0}")]
    Argument(String),
    /// A text is not a date in the given format, or its date math is wrong.
    #[error("{0}")]
    Parse(String),
}

impl ApiError for DateError {
    fn kind(&self) -> &str {
        match self {
            Self::Argument(_) => "illegal_argument_exception",
            Self::Parse(_) => "parse_exception",
        }
    }
}

/// The start of a user's text, short enough for a message.
pub fn preview(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
