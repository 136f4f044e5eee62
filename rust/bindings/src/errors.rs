//! Rust errors and panics as `shoal.Error`, with Elasticsearch's type and status.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;

/// An error on its way to Python. Making one does not need the GIL.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: String,
    pub status: u16,
    pub reason: String,
}

impl Failure {
    pub fn new(kind: &str, status: u16, reason: impl Display) -> Self {
        Self { kind: kind.into(), status, reason: reason.to_string() }
    }

    pub fn illegal_argument(reason: impl Display) -> Self {
        Self::new("illegal_argument_exception", 400, reason)
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let message = (payload.downcast_ref::<String>().map(String::as_str))
            .or_else(|| payload.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Self::new(
            "illegal_state_exception",
            500,
            format!("a bug in shoal, please report it: {message}"),
        )
    }

    /// The exception object, of the class that `shoal._errors` picks for this type and status.
    pub fn to_exception<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("shoal._errors")?
            .call_method1("error_for", (&self.kind, self.status, &self.reason))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| failure.to_exception(py).map_or_else(|error| error, PyErr::from_value))
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new("x_content_parse_exception", 400, format!("this is not valid JSON: {error}"))
    }
}

/// Lets `?` turn types that are an [`ApiError`](shoal_base::ApiError) into a [`Failure`].
#[macro_export]
macro_rules! failure_from {
    ($($error:ty),+) => {$(
        impl From<$error> for $crate::errors::Failure {
            fn from(error: $error) -> Self {
                use shoal_base::ApiError;
                Self::new(error.kind(), error.status(), &error)
            }
        }
    )+};
}

/// Runs `work` with the GIL held, for what is quicker than handing the GIL over. A panic becomes
/// an ordinary error, where PyO3's own would be a `BaseException` that ends the program.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(Failure::from_panic(&*payload)))
}

/// Runs `work` without the GIL, [`guarded`] against panics.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    Ok(py.detach(|| guarded(work))?)
}
