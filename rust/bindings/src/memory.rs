//! `shoal._core.memory`.

use pyo3::prelude::*;
use shoal_base::memory;

use crate::errors::Failure;

#[pyclass(module = "shoal._core.memory", frozen)]
struct Reservation(memory::Reservation);

#[pymethods]
impl Reservation {
    #[new]
    fn new() -> Self {
        Self(memory::Reservation::default())
    }

    fn add(&self, bytes: usize) -> PyResult<()> {
        Ok(self.0.add(bytes).map_err(Failure::from)?)
    }

    fn force(&self, bytes: usize) {
        self.0.force(bytes);
    }

    #[pyo3(signature = (*, keep=0))]
    fn release(&self, keep: usize) {
        if let more @ 1.. = self.0.bytes().saturating_sub(keep) {
            self.0.release(more);
        }
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(&self, _kind: &Bound<PyAny>, _error: &Bound<PyAny>, _traceback: &Bound<PyAny>) {
        self.release(0);
    }
}

#[pyfunction]
fn limit() -> usize {
    memory::limit()
}

#[pyfunction]
fn set_limit(bytes: usize) {
    memory::set_limit(bytes);
}

#[pyfunction]
fn reserved() -> usize {
    memory::reserved()
}

#[pyfunction]
fn cached() -> usize {
    memory::cached()
}

#[pyfunction]
fn reset() {
    memory::reset();
}

#[pyfunction]
fn tree_size(json: &[u8]) -> usize {
    memory::tree_size(json)
}

#[pyfunction]
fn lines_size(py: Python<'_>, body: &[u8]) -> usize {
    py.detach(|| memory::lines_size(body))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Reservation>()?;
    module.add_function(wrap_pyfunction!(limit, module)?)?;
    module.add_function(wrap_pyfunction!(set_limit, module)?)?;
    module.add_function(wrap_pyfunction!(reserved, module)?)?;
    module.add_function(wrap_pyfunction!(cached, module)?)?;
    module.add_function(wrap_pyfunction!(reset, module)?)?;
    module.add_function(wrap_pyfunction!(lines_size, module)?)?;
    module.add_function(wrap_pyfunction!(tree_size, module)?)
}
