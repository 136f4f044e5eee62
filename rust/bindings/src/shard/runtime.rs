//! The threads and memory that the shards of a node share, as the Python class `Runtime`.

use pyo3::prelude::*;
use shoal_shard::{Runtime, Stopped};

use super::PyShard;
use super::batch::PyBatch;
use super::owned::Owned;
use super::positions::Positions;
use crate::errors::{Failure, detached};
use crate::record::{Record, record};

#[pyclass(name = "Runtime", module = "shoal._core.shard", frozen)]
pub struct PyRuntime(Owned<Runtime>);

impl PyRuntime {
    pub fn inner(&self) -> Result<&Runtime, Failure> {
        self.0.get()
    }
}

#[pymethods]
impl PyRuntime {
    #[new]
    #[pyo3(signature = (threads=None, memory_budget=None))]
    fn new(py: Python<'_>, threads: Option<usize>, memory_budget: Option<usize>) -> PyResult<Self> {
        detached(py, || Ok(Self(Owned::new(Runtime::new(threads, memory_budget)?))))
    }

    #[getter]
    fn threads(&self) -> PyResult<usize> {
        Ok(self.inner()?.threads())
    }

    #[pyo3(signature = (batch, parts, *, sync=true))]
    fn write<'py>(
        &self,
        py: Python<'py>,
        batch: &PyBatch,
        parts: Vec<(Py<PyShard>, Positions)>,
        sync: bool,
    ) -> PyResult<Vec<Record<'py>>> {
        let stopped = batch.with(py, |batch| {
            let parts =
                parts.iter().map(|(shard, at)| Ok((shard.get().inner()?, at.within(batch)?)));
            let parts = parts.collect::<Result<Vec<_>, Failure>>()?;
            Ok(self.inner()?.write(batch, &parts, sync))
        })?;
        let record = |Stopped { part, mapping_update, remaining }| {
            let mapping_update = mapping_update.to_string().into_bytes();
            record!(
                py,
                shard::StoppedPart { part, mapping_update, remaining: Positions(remaining) }
            )
        };
        stopped.into_iter().map(record).collect()
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.inner().map(Runtime::close))
    }
}
