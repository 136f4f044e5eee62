//! What can go wrong with a segment.

use std::io;

use shoal_base::ApiError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{file} is damaged: {problem}. Restore the index from a backup")]
    Corrupt { file: String, problem: String },
    #[error("{file} has format {found}, but this shoal reads up to {newest}: upgrade shoal")]
    FormatTooNew { file: String, found: u32, newest: u32 },
    #[error("{file} has format {found}, but this shoal reads from {oldest} on")]
    FormatTooOld { file: String, found: u32, oldest: u32 },
    #[error("{file} needs {what}, which this shoal does not know: upgrade shoal")]
    Unsupported { file: String, what: String },
    #[error("a segment cannot hold {0}: spread the index over more shards")]
    TooLarge(&'static str),
    #[error("the merge was cancelled")]
    Cancelled,
    #[error("could not write a segment: {0}")]
    Io(#[from] io::Error),
}

impl ApiError for Error {
    fn kind(&self) -> &str {
        match self {
            Self::Corrupt { .. } => "corrupt_index_exception",
            Self::FormatTooNew { .. } | Self::Unsupported { .. } => {
                "index_format_too_new_exception"
            }
            Self::FormatTooOld { .. } => "index_format_too_old_exception",
            Self::TooLarge(_) => "illegal_argument_exception",
            Self::Cancelled => "task_cancelled_exception",
            Self::Io(_) => "i_o_exception",
        }
    }

    fn status(&self) -> u16 {
        if matches!(self, Self::TooLarge(_)) { 400 } else { 500 }
    }
}
