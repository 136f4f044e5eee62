//! The error of a read that was cancelled, timed out or refused memory.

use crate::ApiError;

/// Why work was stopped, as the error to report.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Stop {
    pub kind: String,
    pub status: u16,
    pub reason: String,
}

impl Stop {
    /// The status is not 504, which the official clients would send again three times.
    pub fn timed_out() -> Self {
        let reason = "the request ran past its timeout or request_timeout, or else past \
                      search.default_search_timeout";
        Self { kind: "timeout_exception".into(), status: 408, reason: reason.into() }
    }
}

impl ApiError for Stop {
    fn kind(&self) -> &str {
        &self.kind
    }

    fn status(&self) -> u16 {
        self.status
    }
}
