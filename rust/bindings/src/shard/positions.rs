//! Lists of places in a batch, which cross to and from Python as buffers.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};
use shoal_shard::Batch;

use crate::errors::Failure;

pub struct Positions(pub Vec<u32>);

impl Positions {
    /// The positions, if all of them are in `batch`.
    pub fn within(&self, batch: &Batch) -> Result<&[u32], Failure> {
        self.0.iter().try_for_each(|&position| check(position, batch).map(drop))?;
        Ok(&self.0)
    }
}

pub fn check(position: u32, batch: &Batch) -> Result<u32, Failure> {
    if position as usize >= batch.len() {
        return Err(Failure::illegal_argument(format!("the batch has no item {position}")));
    }
    Ok(position)
}

impl FromPyObject<'_, '_> for Positions {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::<u32>::get(&object).and_then(|buffer| buffer.to_vec(object.py()));
        buffer.or_else(|_| object.extract()).map(Self)
    }
}

impl<'py> IntoPyObject<'py> for Positions {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let bytes: Vec<_> = self.0.into_iter().map(u32::to_ne_bytes).collect();
        PyMemoryView::from(&PyBytes::new(py, bytes.as_flattened()))?.call_method1("cast", ("I",))
    }
}
