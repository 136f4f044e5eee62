//! The regular expressions of ingest pipelines, in `shoal._core.analysis`.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use shoal_analysis::RegexError;
use shoal_base::cancel;
use shoal_base::memory::{self, Reservation};

use crate::cancel::stoppable;
use crate::errors::{Failure, detached};
use crate::failure_from;

failure_from!(RegexError);

/// About what a part of a split text takes as a Python string in a list, besides its characters.
const PART_BYTES: usize = 64;

#[pyclass(module = "shoal._core.analysis", frozen)]
pub struct Regex {
    inner: shoal_analysis::Regex,
    #[pyo3(get)]
    size: usize,
}

#[pymethods]
impl Regex {
    #[new]
    fn new(py: Python<'_>, pattern: &str) -> PyResult<Self> {
        detached(py, || {
            let (inner, size) = memory::measured(|| shoal_analysis::Regex::new(pattern));
            Ok(Self { inner: inner?, size })
        })
    }

    fn check_replacement(&self, replacement: &str) -> PyResult<()> {
        Ok(self.inner.template(replacement).map(drop).map_err(Failure::from)?)
    }

    fn replace(
        &self,
        py: Python<'_>,
        texts: Vec<PyBackedStr>,
        replacement: &str,
        mut most_bytes: usize,
        seconds: f64,
    ) -> PyResult<Option<Vec<String>>> {
        bounded(py, seconds, || {
            let template = self.inner.template(replacement)?;
            let replace = |text: &PyBackedStr| {
                let replaced = self.inner.replace(text, &template, most_bytes)?;
                most_bytes -= replaced.as_ref().map_or(0, String::len);
                Ok(replaced)
            };
            texts.iter().map(replace).collect()
        })
    }

    fn split<'t>(
        &self,
        py: Python<'_>,
        text: &'t str,
        most_parts: usize,
        seconds: f64,
    ) -> PyResult<Option<Vec<&'t str>>> {
        bounded(py, seconds, || {
            let parts = self.inner.split(text, most_parts)?;
            cancel::check_room(parts.as_ref().map_or(0, |parts| parts.len() * PART_BYTES));
            Ok(parts)
        })
    }
}

/// Runs `work` without the GIL, within the memory budget, and for `seconds` at most.
fn bounded<T: Send>(
    py: Python<'_>,
    seconds: f64,
    work: impl FnOnce() -> Result<T, RegexError> + Send,
) -> PyResult<T> {
    let time = Duration::try_from_secs_f64(seconds).ok();
    stoppable(py, &Reservation::default(), || {
        let outcome = time.and_then(|time| cancel::until(Instant::now().checked_add(time), work));
        let late = "the regular expressions for this document have used up their time: simplify \
                    the pattern, or shorten the text";
        Ok(outcome.ok_or_else(|| Failure::illegal_argument(late))??)
    })
}
