//! `Batch`.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use shoal_mapping::SourceFilter;
use shoal_shard::{Batch, Refusal, Target};

use super::action;
use super::positions::{Positions, check};
use crate::errors::{Failure, detached};

type TargetTuple = (Option<String>, Option<bool>, Option<String>, bool, bool, Positions);
type ItemTuple = (&'static str, Option<String>, String, bool, Option<String>, Vec<u8>);
type FailureTuple = (u32, u32, Option<String>, u16, Vec<u8>);

#[pyclass(name = "Batch", module = "shoal._core.shard", frozen)]
pub struct PyBatch(Mutex<Batch>);

impl PyBatch {
    /// Runs `work` on the batch, without the GIL.
    pub fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Batch) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        detached(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// The same for brief work. It keeps the GIL if it can, as getting that back may take 5 ms.
    fn briefly<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Batch) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        match self.0.try_lock() {
            Ok(mut batch) => Ok(crate::errors::guarded(|| work(&mut batch))?),
            Err(busy) => {
                drop(busy);
                self.with(py, work)
            }
        }
    }
}

#[pymethods]
impl PyBatch {
    #[staticmethod]
    #[pyo3(signature = (data, id_fields=Vec::new(), op="index"))]
    #[pyo3(text_signature = "(data, id_fields=(), op='index')")]
    fn from_lines(
        py: Python<'_>,
        data: PyBackedBytes,
        id_fields: Vec<String>,
        op: &str,
    ) -> PyResult<Self> {
        detached(py, || Ok(Self(Batch::from_lines(data, &id_fields, action(op)?).into())))
    }

    #[staticmethod]
    fn from_bulk(py: Python<'_>, data: PyBackedBytes) -> PyResult<Self> {
        detached(py, || Ok(Self(Batch::from_bulk(data)?.into())))
    }

    #[staticmethod]
    fn from_export(py: Python<'_>, data: PyBackedBytes) -> PyResult<Self> {
        detached(py, || Ok(Self(Batch::from_export(data)?.into())))
    }

    fn export(&self, py: Python<'_>, positions: Positions) -> PyResult<Vec<u8>> {
        self.with(py, |batch| positions.within(batch).map(|at| batch.export(at)))
    }

    fn export_results(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.briefly(py, |batch| Ok(batch.export_results()))
    }

    fn import_results(&self, py: Python<'_>, positions: Positions, results: &[u8]) -> PyResult<()> {
        self.briefly(py, |batch| Ok(batch.import_results(positions.within(batch)?, results)?))
    }

    fn set_copies(&self, py: Python<'_>, positions: Positions, count: u16) -> PyResult<()> {
        self.briefly(py, |batch| positions.within(batch).map(|at| batch.set_copies(at, count)))
    }

    fn doubt(&self, py: Python<'_>, positions: Positions) -> PyResult<()> {
        self.briefly(py, |batch| positions.within(batch).map(|at| batch.doubt(at)))
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.briefly(py, |batch| Ok(batch.len()))
    }

    fn targets(&self, py: Python<'_>) -> PyResult<Vec<TargetTuple>> {
        let tuple = |it: Target| {
            let (index, pipeline) = (it.index.map(str::to_owned), it.pipeline.map(str::to_owned));
            (index, it.require_alias, pipeline, it.routed, it.may_create, Positions(it.positions))
        };
        self.briefly(py, |batch| Ok(batch.targets().into_iter().map(tuple).collect()))
    }

    fn set_index(&self, py: Python<'_>, positions: Positions, name: &str) -> PyResult<()> {
        self.briefly(py, |batch| positions.within(batch).map(|at| batch.set_index(at, name)))
    }

    fn set_routing(&self, py: Python<'_>, positions: Positions, routing: &str) -> PyResult<()> {
        self.briefly(py, |batch| positions.within(batch).map(|at| batch.set_routing(at, routing)))
    }

    fn set_source_filter(&self, py: Python<'_>, source: &[u8]) -> PyResult<()> {
        self.briefly(py, |batch| {
            batch.set_source_filter(SourceFilter::from_json(&serde_json::from_slice(source)?)?);
            Ok(())
        })
    }

    fn routing_keys(&self, py: Python<'_>) -> PyResult<(Vec<u8>, Positions)> {
        let (keys, offsets) = self.briefly(py, |batch| Ok(batch.routing_keys()))?;
        Ok((keys, Positions(offsets)))
    }

    fn item(&self, py: Python<'_>, position: u32) -> PyResult<ItemTuple> {
        self.briefly(py, |batch| {
            let item = batch.item(check(position, batch)?);
            let (it, index) = (item.operation, item.index.map(str::to_owned));
            let routing = it.routing.map(str::to_owned);
            Ok((it.action.name(), index, it.id.into(), item.automatic_id, routing, it.body.into()))
        })
    }

    fn replace(
        &self,
        py: Python<'_>,
        position: u32,
        id: &str,
        routing: Option<&str>,
        body: &[u8],
    ) -> PyResult<()> {
        self.briefly(py, |batch| {
            check(position, batch).map(|at| batch.replace(at, id, routing, body.into()))
        })
    }

    #[pyo3(name = "drop")]
    fn drop_item(&self, py: Python<'_>, position: u32) -> PyResult<()> {
        self.briefly(py, |batch| check(position, batch).map(|at| batch.drop_item(at)))
    }

    fn fail(
        &self,
        py: Python<'_>,
        positions: Positions,
        status: u16,
        error: &[u8],
    ) -> PyResult<()> {
        self.briefly(py, |batch| {
            let refusal = Refusal { status, error: serde_json::from_slice(error)? };
            positions.within(batch).map(|at| batch.fail(at, refusal))
        })
    }

    #[getter]
    fn succeeded(&self, py: Python<'_>) -> PyResult<usize> {
        self.briefly(py, |batch| Ok(batch.succeeded()))
    }

    #[getter]
    fn failed(&self, py: Python<'_>) -> PyResult<usize> {
        self.briefly(py, |batch| Ok(batch.failures().count()))
    }

    fn failures(&self, py: Python<'_>) -> PyResult<Vec<FailureTuple>> {
        self.briefly(py, |batch| {
            let tuple = |(position, refusal): (u32, &Refusal)| {
                let item = batch.item(position);
                let id = (!item.automatic_id).then(|| item.operation.id.to_owned());
                (position, item.line, id, refusal.status, refusal.error.to_string().into())
            };
            Ok(batch.failures().map(tuple).collect())
        })
    }

    #[pyo3(signature = (copies, forced_refresh=false))]
    fn items_json(
        &self,
        py: Python<'_>,
        copies: HashMap<String, u32>,
        forced_refresh: bool,
    ) -> PyResult<Vec<u8>> {
        self.with(py, |batch| Ok(batch.items_json(&copies, forced_refresh)))
    }
}
